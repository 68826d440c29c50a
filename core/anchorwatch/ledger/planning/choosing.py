"""Which parts of a Markdown plan are its tasks."""

import re
from collections.abc import Sequence

from anchorwatch.ledger.planning.outline import Outline, Part
from anchorwatch.model.languages.phrases import phrase

NUMBER = re.compile(r"[*_]*(\d+(?:\.\d+)*)[.):、]?[*_]*\s")
_DONE_MARKS = "xX✓✔✅"
_STRUCK_OUT = re.compile(r"~~(?:(?!~~).)+~~")
_TICKED = re.compile(r"^[✅✓✔☑]|[✅✓✔☑]\ufe0f?\W*$")
_DECORATION = re.compile(r"^[\W\d_]+|\s*[(（].*$|[\W_]+$")


def choose_tasks(outline: Outline) -> list[Part]:
    """Where there are checkboxes, they are the tasks. Otherwise the steps are, as headings or as a list."""
    parts = [part for part in outline.parts if re.search(r"\w", part.words) and not _is_under(part, "left_out")]
    boxes = _outermost_boxes([part for part in parts if part.box])
    if not all(_is_under(box, "criteria") for box in boxes):
        return boxes
    # A checklist to judge the work by is the plan only where there is no other.
    parts = [part for part in parts if not (_is_under(part, "context") or _is_under(part, "criteria"))]
    if steps := _steps(parts):
        return steps
    if any(part.box for part in outline.parts):
        return boxes
    headings = _shallowest([part for part in parts if part.kind == "heading"])
    return headings if len(headings) > 1 else [part for part in parts if part.kind == "line"] or headings


def is_done(part: Part) -> bool:
    """Ticked, struck out, cancelled or optional."""
    if _STRUCK_OUT.fullmatch(part.words):
        return True
    if box := part.box:
        is_cancelled = box[1] == "-" and not NUMBER.match(part.words)  # Kiro marks the task under way like that.
        return box[1] in _DONE_MARKS or is_cancelled or bool(box[2])
    marks = (_TICKED, phrase("done_mark"))
    return _is_under(part, "finished") or any(mark.search(each) for mark in marks for each in (part.text, *part.titles))


def _outermost_boxes(boxes: Sequence[Part]) -> list[Part]:
    """What is nested under a task is its details. An open box under a closed one is a task of its own."""
    chosen: list[Part] = []
    for box in boxes:
        above = next((each for each in reversed(chosen) if _holds(each, box)), None)
        if above is None or (is_done(above) and not is_done(box)):
            chosen.append(box)
        elif box.end > above.end:  # It is nested by its number alone.
            above.end = box.end
    return chosen


def _holds(outer: Part, inner: Part) -> bool:
    if outer.start < inner.start < outer.end:
        return True
    first, second = NUMBER.match(outer.words), NUMBER.match(inner.words)
    return bool(first and second and second[1].startswith(f"{first[1]}.") and outer.titles == inner.titles)


def _steps(parts: Sequence[Part]) -> list[Part]:
    headings = [part for part in parts if part.kind == "heading"]
    for name in ("step", "phase"):
        if labelled := [each for each in headings if phrase(name).match(each.words.lstrip("*~✅ "))]:
            return _shallowest(labelled)
    sections = [each for each in headings if _is(each.text, "steps")]
    in_section = [part for part in parts if any(each.start < part.start < each.end for each in sections)]
    subsections = [part for part in in_section if part.kind == "heading" and part not in sections]
    candidates = (_numbered(subsections), _shallowest(subsections), _listed(in_section), _numbered(headings))
    return next(filter(None, candidates), _listed(parts))


def _numbered(headings: Sequence[Part]) -> list[Part]:
    return _shallowest([heading for heading in headings if NUMBER.match(heading.words)])


def _listed(parts: Sequence[Part]) -> list[Part]:
    """Beside numbered steps, bullets are remarks."""
    outermost = [part for part in parts if part.parent is None]
    numbered, bullets = ([part for part in outermost if part.kind == kind] for kind in ("numbered", "bullet"))
    return numbered or bullets


def _shallowest(headings: Sequence[Part]) -> list[Part]:
    level = min((heading.level for heading in headings), default=0)
    return [heading for heading in headings if heading.level == level]


def _is_under(part: Part, section: str) -> bool:
    titles = (*part.titles, part.text) if part.kind == "heading" else part.titles
    return any(_is(title, section) for title in titles)


def _is(title: str, section: str) -> bool:
    return phrase(section).fullmatch(_DECORATION.sub("", title)) is not None
