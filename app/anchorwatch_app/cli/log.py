"""`anchorwatch log`."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter, validators
from rich.text import Text

from anchorwatch.history.file_history import FileHistory
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.records import Change
from anchorwatch.model.text import one_line, plural, printable
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.store.codec import dumps
from anchorwatch.store.diffs import diff_of
from anchorwatch.store.foreign import UNKNOWN, ForeignFolder
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import SessionLog, Store
from anchorwatch.store.timeline import Row
from anchorwatch_app.cli.flags import Json, Switch, session_ids
from anchorwatch_app.cli.following import Source, open_source, read_pages, read_rounds
from anchorwatch_app.cli.output import print_json, say, terminal
from anchorwatch_app.cli.paths import as_recorded
from anchorwatch_app.cli.printer import print_diff, print_page
from anchorwatch_app.cli.rows import anchor_json, format_row
from anchorwatch_app.views.document import (
    Paragraph,
)
from anchorwatch_app.views.outline import as_written
from anchorwatch_app.views.round_labels import round_line
from anchorwatch_app.views.row_reading import EntryReader
from anchorwatch_app.views.rows import Entry
from anchorwatch_app.views.sessions import session_line
from anchorwatch_app.views.text import local_time

Number = Annotated[int | None, Parameter(validator=validators.Number(gte=0, lte=2**47))]
Verdicts = Annotated[
    tuple[Literal["ok", "diverged", "unchecked", "open"], ...], Parameter(negative="", show_default=False)
]


def log(
    session: Annotated[str, Parameter(completer=session_ids)] = "",
    /,
    *,
    follow: Annotated[Switch, Parameter(alias="-f")] = False,
    verdict: Verdicts = (),
    tool: str | None = None,
    path: str | None = None,
    grep: str | None = None,
    after: Number = None,
    last: Annotated[Number, Parameter(alias="-n")] = None,
    diff: Switch = False,
    json: Json = False,
) -> None:
    """Print a session's conversation, and each action's verdict. Prompts are numbered, for `restore --prompt`.

    Parameters
    ----------
    session
        A session or project, a dsh-anchor tree or a dsh-longhorizon run. Default: this project's latest session.
    follow
        Go on printing until the session ends. With --json, one object a line.
    verdict
        Only actions with this verdict. May be repeated.
    tool
        Only calls of this tool.
    path
        Only what changed this file, or declared that it would. With no session: in all of the project's.
    grep
        Only rows that hold this text, in any letter case.
    after
        Only what came after this action.
    last
        Only this many of the latest rows.
    diff
        Show each change's diff.
    """
    wanted = RowFilter(
        kind="anchor" if json else None,
        verdicts=[each.upper() for each in verdict],
        tool=tool,
        terms=[(printable(grep).casefold(), True)] if grep else (),
        after_anchor=after,
    )
    if path and os.path.isdir(path) and not os.path.islink(path):
        advice = "`anchorwatch search --kind path TEXT` finds any part of a path."
        raise BadRequest(f"--path takes a file, and {one_line(path, 400)} is a folder. {advice}")
    if path and not session and not follow and after is None:
        _print_file_history(path, wanted, last, diff, json)
        return
    source = open_source(session)
    if isinstance(source, ForeignFolder) and source.run and not source.has_anchors:
        _print_run(source.run, follow, json)
        return
    wanted = replace(wanted, path=path and _recorded_name(source, path))
    pages = read_pages(source, wanted, last=last, follow=follow)
    if json:
        _print_json(_anchors(source, pages), follow)
    else:
        _print_rows(source, pages, diff, wanted.path)
    if isinstance(source, ForeignFolder):
        for warning in source.warnings():
            say(warning, "yellow", stderr=True)


def _print_file_history(path: str, wanted: RowFilter, last: int | None, diff: bool, json: bool) -> None:
    history = FileHistory(Store(), path)
    changes: dict[tuple[SessionLog, Row], list[Change]] = {action: [] for action in history.declared()}
    for edit in history.edits():
        changes.setdefault((edit.log, edit.row), []).append(edit.change)
    actions = [
        (log, row)
        for log, row in sorted(changes, key=lambda action: (action[1].at, action[1].seq))
        if log.timeline.rows(replace(wanted, after_seq=row.seq - 1, up_to_seq=row.seq))
    ]
    actions = actions if last is None else actions[max(0, len(actions) - last) :]
    if json:
        _print_json(({"session": log.id} | each for log, row in actions for each in _anchors(log, [[row]])), False)
        return
    for log, together in groupby(actions, lambda action: action[0]):
        print_page([Paragraph(session_line(log.summary()))])
        for _, row in together:
            terminal().print(format_row(Entry(row)), soft_wrap=True)
            for change in changes[log, row] if diff else ():
                print_diff(diff_of(log.contents, change))
    if not actions:
        say(f"No session has recorded a change to {one_line(path, 400)}.", "dim", stderr=True)


def _recorded_name(source: Source, path: str) -> str:
    given = Path(os.path.normpath(path)).as_posix()
    if not isinstance(source, SessionLog):
        return given
    source.summary()
    from_here = as_recorded(source, path)
    return given if source.timeline.file(given) and not source.timeline.file(from_here) else from_here


def _anchors(source: Source, pages: Iterable[list[Row]]) -> Iterator[dict[str, Any]]:
    for page in pages:
        for row in page:
            if anchor := source.timeline.anchor(row.anchor):
                yield anchor_json(row, anchor, foreign=not isinstance(source, SessionLog))


def _print_json(anchors: Iterable[dict[str, Any]], follow: bool) -> None:
    if follow:
        for anchor in anchors:
            print_json(anchor, one_line=True)
        return
    separator = "\n"
    print("[", end="")
    for anchor in anchors:  # One at a time: a session can hold more than fits in memory.
        print(separator + dumps(anchor), end="")
        separator = ",\n"
    print("\n]", flush=True)


def _print_rows(source: Source, pages: Iterable[list[Row]], diff: bool, only_path: str | None) -> None:
    if isinstance(source, ForeignFolder):
        say(f"A {source.format} tree, read-only. Unknown in this format: {', '.join(UNKNOWN)}.", "dim")
    screen, day, shown = terminal(), "", 0
    reader, said = EntryReader(source), ""
    for page in pages:
        for row in as_written(page):
            shown += 1
            entry = reader.entry(row)
            if row.kind in (EventKind.PROMPT, EventKind.MESSAGE, EventKind.TURN_END) and not row.agent:
                is_repeat, said = row.kind != EventKind.PROMPT and row.text == said, row.text
                if is_repeat and row.kind == EventKind.MESSAGE:
                    continue
                if is_repeat:  # The closing message has just been printed.
                    entry = entry._replace(row=row._replace(text=""))
            line = format_row(entry)
            if row.at and day != (day := local_time(row.at, "%Y-%m-%d")):
                line = Text.assemble((day + "\n", "dim"), line)
            if screen.is_terminal:
                screen.print(line, soft_wrap=True)
            else:
                print(line.plain)
            if diff and row.changed and isinstance(source, SessionLog):
                _print_diffs(source, row, only_path)
        screen.file.flush()
    if not shown:
        about = f" for {one_line(only_path, 400)}" if only_path else ""
        say(f"Nothing to show{about}, out of {plural(source.summary().anchors, 'action')}.", "dim", stderr=True)


def _print_diffs(log: SessionLog, row: Row, only_path: str | None) -> None:
    record = log.timeline.anchor(row.anchor) if row.kind == "anchor" else log.timeline.event(row.seq)
    for change in record.changes if record else ():
        if only_path in (None, change.path):
            say(f"=== {one_line(change.path, 400)}", "bold")
            print_diff(diff_of(log.contents, change))


def _print_run(run: Path, follow: bool, json: bool) -> None:
    note = "A dsh-longhorizon run, read-only. It records claims and no actions; `anchorwatch ledger` has the evidence."
    say(note, "dim", stderr=json)
    if json:
        _print_json((), follow)
        return
    for each in read_rounds(run, follow=follow):
        if isinstance(each, str):
            say(each, "yellow", stderr=True)
            continue
        print_page([Paragraph(round_line(each), lead=f"{local_time(each.ts)}  ")])
