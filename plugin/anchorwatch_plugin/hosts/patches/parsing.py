"""Reading the patch format of `apply_patch`."""

import re
from dataclasses import dataclass, field
from typing import Literal, cast

from anchorwatch.shell import parsing

_HEADER = re.compile(r"\*\*\* (Add|Delete|Update) File: (.+)")


class BadPatch(ValueError):
    """Not a patch as far as we know the format."""


@dataclass
class Hunk:
    heading: str | None = None
    """A line to find first, such as the function that the hunk is in."""
    lines: list[tuple[str, str]] = field(default_factory=list)
    """Each line's mark (space, - or +) and its text."""
    at_end: bool = False


@dataclass
class Section:
    verb: Literal["Add", "Delete", "Update"]
    path: str
    moved_to: str | None = None
    hunks: list[Hunk] = field(default_factory=list)


def parse_patch(patch: str) -> list[Section]:
    lines = [line.removesuffix("\r") for line in patch.strip().split("\n")]
    if lines[0] in ("<<EOF", "<<'EOF'", '<<"EOF"'):
        lines = lines[1:-1]
    if len(lines) < 3 or lines[0].strip() != "*** Begin Patch" or lines[-1].strip() != "*** End Patch":
        raise BadPatch("it does not stand between Begin Patch and End Patch")
    sections: list[Section] = []
    for line in lines[1:-1]:
        # Inside an update, an indented header is a line of context.
        updating = bool(sections) and sections[-1].verb == "Update"
        if header := _HEADER.fullmatch(line.rstrip() if updating else line.strip()):
            sections.append(Section(cast(Literal["Add", "Delete", "Update"], header[1]), header[2]))
        elif updating:
            _read_update_line(sections[-1], line)
        elif sections and sections[-1].verb == "Add" and line.startswith("+"):
            _last_hunk(sections[-1]).lines.append(("+", line[1:]))
        else:
            raise BadPatch("a line belongs to no file")
    return sections


def patch_in_command(command: str) -> tuple[str, str] | None:
    """The folder and the patch of a shell command that Codex applies itself, without starting a shell."""
    if "apply_patch" not in command and "applypatch" not in command:
        return None
    *before, last = parsing.parse(command) or [parsing.Command(())]
    if before and ([each.name for each in before] != ["cd"] or last.joined_by != "&&"):
        return None
    if last.words not in [("apply_patch",), ("applypatch",)] or last.cwd is None or last.input_text is None:
        return None
    return last.cwd if before else "", last.input_text.removesuffix("\n")


def _read_update_line(section: Section, line: str) -> None:
    bare = line.rstrip()
    if not section.hunks and bare.startswith("*** Move to: "):
        section.moved_to = bare.removeprefix("*** Move to: ")
    elif bare == "@@" or bare.startswith("@@ "):
        section.hunks.append(Hunk(bare[3:] or None))
    elif bare == "*** End of File":
        _last_hunk(section).at_end = True
    elif not bare and _last_hunk(section).at_end:
        pass
    elif line[:1] in " +-":
        _last_hunk(section).lines.append((line[:1] or " ", line[1:]))
    else:
        raise BadPatch("a line of a hunk has no mark")


def _last_hunk(section: Section) -> Hunk:
    if not section.hunks:
        section.hunks.append(Hunk())
    return section.hunks[-1]
