"""The words of each row of a timeline. The console, `log` and the reports all take them from here."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, TypeVar

from anchorwatch.model.event_data import ClaimData, EndData, EventData, RoundData, WaitData
from anchorwatch.model.evidence import CHECKS, Run, Subject
from anchorwatch.model.records import Verdict
from anchorwatch.model.text import for_you, one_line, plural
from anchorwatch.model.timeline_events import Event, EventKind
from anchorwatch.store.timeline import Row
from anchorwatch_app.views.round_labels import outcome_label
from anchorwatch_app.views.text import Label, Span, Tone
from anchorwatch_app.views.verdicts import VERDICTS

T = TypeVar("T", bound=EventData)
Voice = Literal["action", "person", "agent", "ours", "boundary"]
"""Whose words a row holds. A boundary's are ours, and divide the timeline."""

_EVENTS: dict[str, Label] = {
    EventKind.STARTED: Label("▸", "started", "muted"),
    EventKind.PROMPT: Label("»", "prompt", "info"),
    EventKind.WITHDRAWN: Label("«", "withdrawn", "muted"),
    EventKind.MESSAGE: Label("●", "agent", "plain"),
    EventKind.READ: Label("·", "read", "muted"),
    EventKind.TODOS: Label("≡", "to-do", "accent"),
    EventKind.SUBAGENT: Label("↳", "subagent", "accent"),
    EventKind.WAITING: Label("◆", "waiting", "warn"),
    EventKind.FAILED: Label("✗", "failed", "bad"),
    EventKind.TURN_END: Label("●", "turn end", "plain"),
    EventKind.ENDED: Label("■", "ended", "muted"),
    EventKind.CRASHED: Label("†", "crashed", "bad"),
    EventKind.GAP: Label("?", "gap", "warn"),
    EventKind.OUTSIDE: Label("~", "outside", "info"),
    EventKind.CLAIM: Label("?", "unverified", "muted"),
    EventKind.CONTRADICTED: Label("⊘", "contradicted", "bad"),
    EventKind.VERIFYING: Label("·", "verifying", "muted"),
    EventKind.EPOCH: Label("║", "epoch", "accent"),
    EventKind.ADOPTED: Label("▸", "adopted", "accent"),
    EventKind.ACKNOWLEDGED: Label("·", "acknowledged", "muted"),
    EventKind.ACCEPTED: Label("·", "accepted", "accent"),
    EventKind.RESTORED: Label("↺", "restored", "accent"),
    EventKind.STOPPED: Label("■", "stopped", "accent"),
    EventKind.HELD: Label("◆", "held", "warn"),
    EventKind.DENIED: Label("⊘", "denied", "warn"),
    EventKind.ALLOWED: Label("▸", "allowed", "accent"),
    EventKind.PAUSED: Label("║", "paused", "warn"),
    EventKind.UNPAUSED: Label("▸", "unpaused", "accent"),
    EventKind.SAID: Label("»", "said", "info"),
    EventKind.STOPPING: Label("■", "stopping", "accent"),
}
_VOICES: dict[str, Voice] = {
    "anchor": "action",
    EventKind.READ: "action",
    **dict.fromkeys((EventKind.PROMPT, EventKind.SAID), "person"),
    **dict.fromkeys((EventKind.MESSAGE, EventKind.TURN_END), "agent"),
    **dict.fromkeys(("panic", EventKind.EPOCH, EventKind.CRASHED, EventKind.ADOPTED), "boundary"),
}
# Their text comes from a host or an agent, and must not pass for one of our own lines.
_QUOTING = (EventKind.WAITING, EventKind.SUBAGENT, EventKind.TODOS, EventKind.FAILED)
_DEEP_PATH = re.compile(r"^(?:[^\s/]*/){3,}([^\s/]+/[^\s/]+)$")
_TELLING_ARGUMENTS = ("description", "task_name", "pattern", "query", "url", "question", "message", "prompt")
_ARGUMENT = re.compile(r'"(\w+)": (?:"((?:[^"\\]|\\.)*)|(-?[\d.]+|true|false|\[[^\]{]*\]))')


class Entry(NamedTuple):
    """A row, with what its words need besides."""

    row: Row
    path: str = ""
    """The file that its finding is about, or else the first that it changed."""
    event: Event | None = None
    reason: str = ""
    """Why its round was rejected."""
    prompt: int = 0
    """A prompt's number, as `restore --prompt` takes it."""

    def data(self, kind: type[T]) -> T:
        return kind.of(self.event) if self.event else kind()


class RowWords(NamedTuple):
    label: Label
    voice: Voice
    text: str
    name: str = ""
    """The tool, or the round."""
    results: tuple[Span, ...] = ()
    """How the command itself went, which is no part of our verdict on the disk."""
    note: Span | None = None
    """The most serious finding, or the reason for a rejection."""
    names_itself: bool = False
    """The text begins with the label's word, so that need not be shown."""


def label_of(entry: Entry) -> Label:
    row = entry.row
    if row.kind == "anchor":
        return Label("×", "DIVERGED", "muted") if row.acknowledged else VERDICTS[row.verdict]
    if entry.prompt:
        return replace(_EVENTS[row.kind], word=f"prompt {entry.prompt}")
    if row.kind == "panic":
        return Label("▲", "PANIC", "bad") if row.panic else Label("▽", "panic", "good")
    if row.kind == EventKind.ROUND:
        marker = entry.data(RoundData)
        return outcome_label(
            progress=marker.progress, voided=marker.voided, interrupted=marker.interrupted, reviewed=marker.reviewed
        )
    if row.kind == EventKind.TURN_END and entry.data(EndData).interrupted:
        return Label("■", "interrupted", "muted")
    if row.kind == EventKind.TURN_END and entry.data(EndData).question:
        return Label("?", "question", "warn")
    return _EVENTS.get(row.kind, Label("·", row.kind, "muted"))


def words_of(entry: Entry) -> RowWords:
    row, label, voice = entry.row, label_of(entry), _VOICES.get(entry.row.kind, "ours")
    if voice == "action":
        return RowWords(label, voice, gist(row.text), row.tool, tuple(_results(row)), _finding(row, label))
    match row.kind:
        case EventKind.ROUND:  # The label says how it went, which leaves the room to the claim.
            name, claim = f"Round {entry.data(RoundData).round}", row.text.partition(": ")[2]
            results = tuple(filter(None, map(result_of, entry.data(RoundData).runs)))
            results += (Span("no tests run", "warn"),) if entry.data(RoundData).reviewed else ()
            return RowWords(
                label, voice, claim, name, results, Span(for_you(entry.reason), label.tone) if entry.reason else None
            )
        case EventKind.CLAIM:  # Its text is the closing message, which has a row of its own.
            paths = entry.data(ClaimData).paths
            return RowWords(label, voice, some_of(paths) if paths else "this turn's changes")
        case EventKind.WAITING if call := one_line(entry.data(WaitData).call):
            return RowWords(label, voice, f"for permission to run {call}")
        case EventKind.TURN_END if entry.data(EndData).interrupted:
            return RowWords(label, "ours", row.text)
    names_itself = _is_ours(row.kind) and row.text.casefold().startswith(label.word.casefold())
    return RowWords(label, voice, event_text(row.kind, row.text), names_itself=names_itself)


def event_text(kind: str, text: str) -> str:
    return for_you(text) if _is_ours(kind) else text


def _is_ours(kind: str) -> bool:
    return _VOICES.get(kind, "ours") in ("ours", "boundary") and kind not in _QUOTING


def result_of(run: Run) -> Span | None:
    if run.subject not in CHECKS or run.outcome == "unknown":
        return None
    tone: Tone = "good" if run.outcome == "passed" else "bad" if run.outcome == "failed" else "warn"
    if run.outcome == "empty":
        return Span("no test ran", tone)
    # Counts that show no failure do not explain a run that failed.
    if run.subject == Subject.TESTS and run.counts and (run.counts.failed or (tone == "good" and run.counts.passed)):
        return Span(run.counts.brief, tone, bold=tone == "bad")
    return Span(one_line(f"{run.subject} {run.outcome}"), tone, bold=tone == "bad")


def arguments_in(summary: str) -> list[tuple[str, str]]:
    """A tool's arguments are recorded as JSON, perhaps cut short. Empty for a command or a path."""
    arguments = []
    for name, text, other in _ARGUMENT.findall(summary) if summary.startswith('{"') else ():
        with contextlib.suppress(ValueError):
            text = json.loads(f'"{text}"')
        arguments.append((name, one_line(text or other, 400)))
    return arguments


def gist(summary: str) -> str:
    """The telling ones among a tool's arguments, in plain words."""
    arguments: dict[str, str] = {}
    for each, value in arguments_in(summary):
        arguments.setdefault(each, value)
    if name := next((each for each in _TELLING_ARGUMENTS if arguments.get(each)), None):
        place = arguments.get("path") or arguments.get("glob") if name == "pattern" else ""
        return f"{arguments[name]} in {place}" if place else arguments[name]
    return ", ".join(f"{name} {value}" for name, value in arguments.items()) or summary


def some_of(names: Sequence[str], shown: int = 3) -> str:
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return one_line(", ".join(names[:shown]), 400) + rest


def reads_line(rows: Sequence[Row]) -> tuple[str, str]:
    """A run of reads and searches: how many, and of what."""
    targets = dict.fromkeys(gist(row.text) or row.tool for row in rows)
    return plural(len(rows), "read"), ", ".join(_DEEP_PATH.sub(r"…/\1", each) for each in targets)


def _results(row: Row) -> Iterator[Span]:
    results = list(filter(None, map(result_of, row.runs)))
    yield from results
    if row.exit_code and not any(each.tone == "bad" for each in results):
        yield Span(f"exit {row.exit_code}", "warn")


def _finding(row: Row, label: Label) -> Span | None:
    if not row.note:
        return None
    kind = "" if row.damage else row.findings.partition(" ")[0]
    return Span(
        for_you(f"{kind}: {row.note}" if kind else row.note), "muted" if row.verdict is Verdict.OK else label.tone
    )
