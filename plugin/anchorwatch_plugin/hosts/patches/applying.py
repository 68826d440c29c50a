"""The bytes that a patch leaves, by Codex's rules."""

import os
import re
from collections.abc import Callable, Sequence
from functools import partial

from anchorwatch.model.actions import FileEdit, Inapplicable
from anchorwatch_plugin.hosts.patches.parsing import Hunk, Section

PLAIN_PUNCTUATION = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys("\u2018\u2019\u201a\u201b", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f", '"')
    | dict.fromkeys("\u00a0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000", " ")
)
# A match anywhere under one of these beats any match under the next.
_LENIENCIES: tuple[Callable[[str], str], ...] = (
    str,
    str.rstrip,
    str.strip,
    lambda line: line.strip().translate(PLAIN_PUNCTUATION),
)


def file_edits(sections: Sequence[Section], folder: str) -> tuple[FileEdit, ...]:
    """One edit for each file. A section works on what the earlier ones left."""
    edits: dict[str, FileEdit] = {}
    for section in sections:
        path = os.path.normpath(os.path.join(folder, section.path))
        if section.verb == "Add":
            edits[path] = FileEdit(path, partial(_added, section.hunks))
        elif section.verb == "Delete":
            edits[path] = FileEdit(path, _removed)
        else:
            earlier = edits.get(path) or FileEdit(path, lambda before: before)
            target = os.path.normpath(os.path.join(folder, section.moved_to or section.path))
            source = earlier.source or path
            predict = partial(_updated, earlier, section.hunks)
            edits[target] = FileEdit(target, predict, None if source == target else source)
            if section.moved_to:
                edits[path] = FileEdit(path, _removed)
    return tuple(edits.values())


def _removed(before: bytes | None) -> None:
    return None


def _added(hunks: Sequence[Hunk], before: bytes | None) -> bytes:
    return "".join(f"{text}\n" for hunk in hunks for _, text in hunk.lines).encode(errors="replace")


def _updated(earlier: FileEdit, hunks: Sequence[Hunk], before: bytes | None) -> bytes:
    content = earlier.predict(before)
    if content is None:
        raise Inapplicable("the file does not exist")
    try:
        pieces = re.split(r"(\r\n|\n|\r)", content.decode())
    except UnicodeDecodeError as error:
        raise Inapplicable("the file is not UTF-8 text") from error
    lines, endings = pieces[::2], pieces[1::2]
    usual = endings[0] if endings else "\n"
    if lines[-1]:
        endings.append(usual)
    else:
        lines.pop()
    removed, inserted = _place(hunks, lines)
    result = []
    for number in range(len(lines) + 1):
        result += [text + usual for text in inserted.get(number, ())]
        if number < len(lines) and number not in removed:
            result.append(lines[number] + endings[number])
    return "".join(result).encode(errors="replace")


def _place(hunks: Sequence[Hunk], lines: list[str]) -> tuple[set[int], dict[int, list[str]]]:
    """The numbers of the lines that go, and the new lines that come before each number."""
    removed: set[int] = set()
    inserted: dict[int, list[str]] = {}
    cursor = 0
    for hunk in hunks:
        if hunk.heading is not None:
            cursor = _find(lines, [hunk.heading], cursor) + 1
        if all(mark == "+" for mark, _ in hunk.lines):
            inserted.setdefault(len(lines), []).extend(text for _, text in hunk.lines)
            continue
        cursor, marked = _locate(hunk, lines, cursor)
        start = cursor  # Of the current run of changed lines, which is where its new lines go.
        for mark, text in marked:
            if mark == "+":
                inserted.setdefault(start, []).append(text)
            elif mark == "-":
                removed.add(cursor)
                cursor += 1
            else:
                start = cursor = cursor + 1
    return removed, inserted


def _locate(hunk: Hunk, lines: list[str], start: int) -> tuple[int, list[tuple[str, str]]]:
    marked = list(hunk.lines)
    old = [text for mark, text in marked if mark != "+"]
    try:
        return _find(lines, old, start, hunk.at_end), marked
    except Inapplicable:
        if old[-1]:
            raise
    # An empty last line may stand for the file's final newline: it is dropped from both sides.
    for other_side in "+-":
        last = max((index for index, (mark, _) in enumerate(marked) if mark != other_side), default=None)
        if last is not None and not marked[last][1]:
            marked[last : last + 1] = [(other_side, "")] if marked[last][0] == " " else []
    return _find(lines, old[:-1], start, hunk.at_end), marked


def _find(lines: list[str], wanted: list[str], start: int, at_end: bool = False) -> int:
    if not wanted:
        return start
    last = len(lines) - len(wanted)
    for lenient in _LENIENCIES:
        first, *others = map(lenient, wanted)
        for number in range(max(start, last) if at_end else start, last + 1):
            if lenient(lines[number]) == first and [*map(lenient, lines[number + 1 : number + len(wanted)])] == others:
                return number
    raise Inapplicable("the lines to replace are not in the file")
