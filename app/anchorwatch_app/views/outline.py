"""A stretch of rows, arranged as the conversation went: what is left out, what comes first, and what folds."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.timeline import Row
from anchorwatch.store.timeline_search import Sketch

R = TypeVar("R", Row, Sketch)
_WRITTEN_LATE = (EventKind.MESSAGE, EventKind.SUBAGENT, EventKind.TODOS)
_NEVER_SHOWN = (EventKind.ANSWERED, EventKind.DELIVERED)
_ABOUT_THE_CLOSING = (EventKind.CLAIM, EventKind.CONTRADICTED)
_SEEN_WHEN_FOLDED = frozenset(
    {
        *("panic", EventKind.TURN_END, EventKind.ROUND, EventKind.CONTRADICTED, EventKind.GAP),
        *(EventKind.EPOCH, EventKind.CRASHED, EventKind.ADOPTED, EventKind.RESTORED),
    }
)
_MOST_OVERTAKEN = 50


@dataclass
class Outline:
    """Rows are given by their `seq`."""

    order: list[int] = field(default_factory=list)
    silent: set[int] = field(default_factory=set)
    """Those with nothing to say, however much is unfolded."""
    hidden_by: dict[int, int] = field(default_factory=dict)
    """For each row that is folded away, the one to unfold."""
    reads: dict[int, list[int]] = field(default_factory=dict)
    """Each run of reads, by its first."""
    groups: dict[int, list[int]] = field(default_factory=dict)
    """The rows of each subagent, by that of its task."""
    turn: int = 0
    """The prompt of the turn that it ends in."""


def arrange(rows: Sequence[Sketch], toggled: Collection[int] = (), turn: int = 0) -> Outline:
    """Runs of reads are folded, and turns and subagents open, unless their first row is `toggled`.

    `turn` is the prompt of the turn that the rows begin in.
    """
    outline = Outline(turn=turn)
    if turn not in toggled and all(row.kind == "anchor" and not (row.role or row.agent) for row in rows):
        outline.order = [row.seq for row in rows]
        return outline
    told = as_written(rows)
    outline.silent = set(_silent(told))
    main, groups = _by_agent(told, outline.silent)
    outline.groups = {head: [row.seq for row in members] for head, members in groups.items()}

    def place(stretch: Sequence[Sketch], folded_under: int = 0) -> None:
        for run in _runs_of_reads(stretch):
            first = run[0]
            if first.kind == EventKind.PROMPT:
                outline.turn = first.seq
            cover = outline.turn if outline.turn in toggled and outline.turn != first.seq else folded_under
            if len(run) > 1:
                outline.reads[first.seq] = [row.seq for row in run]
            for row in run:
                if cover and not _stays_in_sight(row):
                    outline.hidden_by[row.seq] = cover
                elif row is not first and first.seq not in toggled:
                    outline.hidden_by[row.seq] = first.seq
                else:
                    outline.order.append(row.seq)
            if first.seq in groups:
                place(groups[first.seq], cover or (first.seq if first.seq in toggled else 0))

    place(list(_closing_first(main)))
    return outline


def as_written(rows: Sequence[R]) -> list[R]:
    """Words reach the record a moment after the call that followed them. This puts them back before it."""
    ordered: list[R] = []
    for row in rows:
        place = len(ordered)
        if row.kind in _WRITTEN_LATE:
            earliest = max(0, place - _MOST_OVERTAKEN)
            while place > earliest and _came_later(ordered[place - 1], row):
                place -= 1
        ordered.insert(place, row)
    return ordered


def is_routine(adoption_state: object, after_a_crash: bool) -> bool:
    """Each turn of a headless host adopts the one before. That is news only after a crash, or if it found something."""
    return adoption_state in ("clean", "ended") and not after_a_crash


def _came_later(earlier_row: R, words: R) -> bool:
    is_a_call = earlier_row.kind in ("anchor", EventKind.READ) and words.kind == EventKind.MESSAGE
    return earlier_row.kind != EventKind.PROMPT and earlier_row.at + is_a_call > words.at


def _silent(rows: Sequence[Sketch]) -> Iterator[int]:
    finished = {row.detail for row in rows if row.kind == EventKind.ROUND}
    said: Sketch | None = None
    closing: Sketch | None = None
    ended: Sketch | None = None
    unverified: Sketch | None = None
    has_crashed = False
    for previous, row in zip([None, *rows], rows, strict=False):
        match row.kind:
            case "anchor":
                continue
            case EventKind.PROMPT:
                said = closing = None
            case EventKind.MESSAGE if not row.agent:
                said = row
                if closing and closing.text == row.text:
                    yield row.seq
            case EventKind.TURN_END:
                if said and said.text == row.text:
                    yield said.seq
                if not (row.text or row.detail):
                    yield row.seq
                said, closing = None, row
            case EventKind.CLAIM:  # It names every file that is still not verified, so the last one says it all.
                if unverified:
                    yield unverified.seq
                unverified = row
            case EventKind.VERIFYING if row.detail in finished:  # A claim and its round are one row.
                yield row.seq
                if previous and previous.kind == EventKind.CLAIM:
                    yield previous.seq
            case EventKind.TODOS if previous and (previous.kind, previous.agent) == (row.kind, row.agent):
                yield previous.seq
            case EventKind.ENDED:
                ended = row
            case EventKind.CRASHED:
                has_crashed = True
            case EventKind.ADOPTED if is_routine(row.detail, has_crashed):
                yield row.seq
            case EventKind.STARTED:  # A headless host ends and starts again at every turn.
                if not (has_crashed or row.detail):
                    yield from [row.seq, ended.seq] if ended else [row.seq]
                ended, has_crashed = None, False
            case kind if kind in _NEVER_SHOWN or (kind == EventKind.NIGHT and not row.text):
                yield row.seq


def _by_agent(rows: Sequence[Sketch], silent: set[int]) -> tuple[list[Sketch], dict[int, list[Sketch]]]:
    """The main agent's rows, and each subagent's by the row of its task."""
    wrappers = {row.anchor: row.seq for row in rows if row.role == "wrapper"}
    heads: dict[str | None, int] = {}
    for row in rows:
        if row.kind == EventKind.SUBAGENT and row.agent not in heads:
            started_by = wrappers.get(row.detail) if isinstance(row.detail, int) else None
            heads[row.agent] = started_by or row.seq
    main: list[Sketch] = []
    groups: dict[int, list[Sketch]] = {}
    latest_wrapper = 0
    for row in rows:
        if row.role == "wrapper" and not row.agent:
            latest_wrapper = row.seq
        # With no word of its task, as in older records, the latest call that could have started it stands in.
        head = heads.setdefault(row.agent, latest_wrapper) if row.agent else 0
        if row.kind == EventKind.SUBAGENT and head != row.seq:
            silent.add(row.seq)
        if row.seq not in silent:
            (groups.setdefault(head, []) if head and head != row.seq else main).append(row)
    for head in groups.keys() - set(_reachable(main, groups)):  # Records that name each other must hide nothing.
        main += groups.pop(head)
    return main, groups


def _reachable(rows: Sequence[Sketch], groups: dict[int, list[Sketch]]) -> Iterator[int]:
    for row in rows:
        if row.seq in groups:
            yield row.seq
            yield from _reachable(groups[row.seq], groups)


def _closing_first(rows: list[Sketch]) -> Iterator[Sketch]:
    """What we make of a closing message is recorded before it, and reads better after."""
    remarks: list[Sketch] = []
    for row in rows:
        if row.kind in _ABOUT_THE_CLOSING:
            remarks.append(row)
        else:
            yield from [row, *remarks] if row.kind == EventKind.TURN_END else [*remarks, row]
            remarks = []
    yield from remarks


def _runs_of_reads(rows: Sequence[Sketch]) -> Iterator[list[Sketch]]:
    """Every other row is a run of one."""
    run: list[Sketch] = []
    for row in rows:
        if run and not (_is_read(row) and _is_read(run[0]) and row.agent == run[0].agent):
            yield run
            run = []
        run.append(row)
    if run:
        yield run


def _is_read(row: Sketch) -> bool:
    return row.kind == EventKind.READ or (row.role == "read" and not row.is_trouble)


def _stays_in_sight(row: Sketch) -> bool:
    return bool(row.is_trouble) or row.kind in _SEEN_WHEN_FOLDED
