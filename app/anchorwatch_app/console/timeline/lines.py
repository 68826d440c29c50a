"""The lines that each row of the timeline takes on screen."""

from collections.abc import Sequence

from textual.content import Content

from anchorwatch.model.records import Verdict
from anchorwatch.model.text import plural
from anchorwatch.model.timeline_events import EventKind
from anchorwatch_app.console.look import ACCENT, BAD, DIM, FAINT, INFO, MUTED, STYLES
from anchorwatch_app.console.timeline.reading import Shown
from anchorwatch_app.console.widgets.cells import clip, tail, time_of, words
from anchorwatch_app.console.widgets.line_list import Above, Lines
from anchorwatch_app.console.widgets.printer import drawn, lay_out
from anchorwatch_app.console.widgets.wrapping import in_two_lines
from anchorwatch_app.views.document import Paragraph
from anchorwatch_app.views.rows import RowWords, reads_line, words_of
from anchorwatch_app.views.todos import todo_lines

_PROMPT_LINES, _MESSAGE_LINES, _CLOSING_LINES, _TODO_LINES = 4, 6, 12, 8
_LONGEST_PROMPT = 2000


def lines_of(shown: Shown, width: int, last_anchor: int) -> Lines:
    row, told = shown.row, words_of(shown.entry)
    number = f"#{row.anchor}" if row.kind == "anchor" and not shown.reads else ""
    is_prompt = row.kind == EventKind.PROMPT
    margin = Content.assemble(
        (time_of(row.at, "%H:%M"), MUTED if is_prompt else DIM),
        (f"{number:>{max(2, len(str(last_anchor))) + 2}}", MUTED),
    )
    is_nested = row.agent and row.kind != EventKind.SUBAGENT
    rails = Content.assemble(("┃" if row.panic else " ", BAD), ("│ " if is_nested else "", ACCENT))
    mark, room = _mark(shown, told), max(1, width - margin.cell_length - rails.cell_length - 2)
    first, *rest = _body(shown, told, room)
    if shown.folded is not None:
        rest.append(words(f"⋯ {plural(shown.folded, 'action')} folded" if shown.folded else "⋯ folded", MUTED))
    under = Content.blank(margin.cell_length) + rails + "  "
    lines = [margin + rails + mark + clip(first, room), *(under + clip(line, room) for line in rest)]
    return [Above(), *lines] if is_prompt and not shown.is_first else lines


def _is_loud(shown: Shown) -> bool:
    return shown.row.verdict is Verdict.DIVERGED and not shown.row.acknowledged


def _mark(shown: Shown, told: RowWords) -> Content:
    if shown.reads:
        return words("✓ " if all(each.verdict is Verdict.OK for each in shown.reads) else "· ", MUTED)
    # An OK is quiet: green beside a command would read as that command's success.
    is_quiet = shown.row.verdict is Verdict.OK or _goes_without_saying(shown)
    style = MUTED if is_quiet else STYLES[told.label.tone]
    return words(f"{told.label.symbol} ", f"bold reverse {style}" if _is_loud(shown) else style)


def _goes_without_saying(shown: Shown) -> bool:
    """In an imported session every action is unchecked, and the header says so once."""
    return shown.row.verdict is Verdict.UNCHECKED and not shown.row.note


def _body(shown: Shown, told: RowWords, room: int) -> Sequence[Content]:
    if shown.reads:
        count, targets = reads_line(shown.reads)
        return [words(f"{count}  ", f"bold {MUTED}") + words(targets, MUTED)]
    if told.voice == "action":
        return _action(shown, told, room)
    if told.voice == "person":
        prompt = shown.entry.event.text[:_LONGEST_PROMPT] if shown.entry.event else told.text
        lines = lay_out([Paragraph(prompt.strip())], room)
        return _at_most([line.stylize(f"bold {INFO}") for line in lines], _PROMPT_LINES)
    if told.voice == "agent":
        lines = lay_out(shown.message or [], room)
        if shown.row.kind == EventKind.TURN_END:  # A question stands at the end.
            return _at_most(lines, _CLOSING_LINES, from_end=_CLOSING_LINES // 3)
        return _at_most([line for line in lines if line.plain], _MESSAGE_LINES)
    style = STYLES[told.label.tone]
    start = Content() if told.names_itself else words(f"{told.label.word}  ", style)
    if told.voice == "boundary":
        text = start + words(f"{told.text} ", style)
        return [text + Content.styled("─" * (room - text.cell_length), FAINT)]
    after = _results(told)
    text = words(f"{told.name}: " if told.name else "") + words(
        told.text, style if told.names_itself or style == MUTED else ""
    )
    todos = _at_most(list(map(drawn, todo_lines(shown.todos))), _TODO_LINES) if shown.todos else []
    if told.label.tone in ("bad", "warn") and not (after or told.note):  # Trouble is worth a second line.
        return in_two_lines(start + text, room)
    if todos:
        text = words(told.text.partition(":")[0])
    return [start + clip(text, room - start.cell_length - after.cell_length) + after, *_note(told, room), *todos]


def _action(shown: Shown, told: RowWords, room: int) -> list[Content]:
    """Its result and its file are kept before all else, then as much of the command as fits."""
    row, path, start = shown.row, shown.entry.path, Content()
    if row.kind == "anchor" and row.verdict not in (Verdict.OK, None) and not _goes_without_saying(shown):
        style = STYLES[told.label.tone]
        start = (
            words(f"{told.label.word} ", f"bold reverse {style}") + " "
            if _is_loud(shown)
            else words(f"{told.label.word}  ", style)
        )
    quiet = MUTED if row.kind == EventKind.READ else ""
    start += clip(words(told.name, f"bold {ACCENT if row.role == 'wrapper' else quiet}"), 24) + " "
    after = _results(told)
    if path and path != row.text:
        after += words(f"  → {tail(path, max(20, room // 3))}", INFO)
    after += words(f" +{row.changed - 1}" if row.changed > 1 else "", MUTED)
    space = room - start.cell_length - after.cell_length
    is_path = " " not in told.text or told.text == path
    target = words(tail(told.text, space), quiet) if is_path else clip(words(told.text, quiet), space)
    return [start + target + after, *_note(told, room)]


def _results(told: RowWords) -> Content:
    return Content().join(Content("  ") + drawn(each) for each in told.results[:2])


def _note(told: RowWords, room: int) -> list[Content]:
    if told.note is None:
        return []
    return [drawn(told.note)] if told.note.tone == "muted" else in_two_lines(drawn(told.note), room)


def _at_most(lines: list[Content], most: int, from_end: int = 0) -> list[Content]:
    if len(lines) > most:
        lines = [line for line in lines if line.plain]
    if len(lines) <= most:
        return lines or [Content()]
    return [*lines[: most - 1 - from_end], words("…", MUTED), *lines[len(lines) - from_end :]]
