"""Which parts of a Markdown plan are its tasks."""

import re
from collections.abc import Sequence

from anchorwatch.ledger.planning.outline import Outline, Part
from anchorwatch.model.languages.phrases import phrase

NUMBER = re.compile(r"[*_]*(\d+(?:\.\d+)*)[.):、]?[*_]*\s")
_DONE_MARKS = "xX✓✔✅"
_MOST_SECTIONS_PER_LIST = 3
_DOCUMENT = re.compile(r"\w\.(?:md|mdx|rst|adoc|tex)\b")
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
    rest = [part for part in parts if not any(_is_under(part, each) for each in ("context", "criteria", "outline"))]
    if steps := _steps(rest):
        return steps
    listed = _listed(rest)
    is_a_description = _outlines_a_document(parts) or _is_an_aside(listed, rest)
    if listed and not is_a_description:
        return listed
    if any(part.box for part in outline.parts) and (not is_a_description or (boxes and all(map(is_done, boxes)))):
        return boxes
    if is_a_description or (parts and not rest):
        return [_whole(outline)]
    headings = _shallowest([part for part in rest if part.kind == "heading"])
    return headings if len(headings) > 1 else [part for part in rest if part.kind == "line"] or headings


def _whole(outline: Outline) -> Part:
    """One task, which takes no lines, so that all of the file is its context."""
    return Part(kind="heading", text=outline.title or "Carry out the plan", start=0, body=0, end=0)


def _outlines_a_document(parts: Sequence[Part]) -> bool:
    return any(part.kind != "line" and any(_is(title, "outline") for title in part.titles) for part in parts)


def _is_an_aside(listed: Sequence[Part], parts: Sequence[Part]) -> bool:
    """Lists in a few of many sections explain something. They are not the work."""
    sections = {part.titles for part in parts if part.kind != "heading"}
    return bool(listed) and len(sections) > _MOST_SECTIONS_PER_LIST * len({part.titles for part in listed})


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
    numbered, outer = _numbered(subsections), _shallowest(subsections)
    if numbered and numbered[0].level > outer[0].level and not all(_groups(each, numbered) for each in outer):
        numbered = []
    return next(filter(None, (numbered, outer, _listed(in_section), _numbered(headings))), [])


def _groups(heading: Part, steps: Sequence[Part]) -> bool:
    """Under the name of a document, numbered headings are its chapters."""
    return not _DOCUMENT.search(heading.text) and any(heading.start < step.start < heading.end for step in steps)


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
    return any(_is(title, section) and not _is_a_step(title, titles[:place]) for place, title in enumerate(titles))


def _is_a_step(title: str, above: Sequence[str]) -> bool:
    """Such as "3. Release notes" under "Changes"."""
    is_a_section = _is(title, "left_out") or _is(title, "finished") or _is(title, "criteria")
    return bool(NUMBER.match(title) and above and _is(above[-1], "steps")) and not is_a_section


def _is(title: str, section: str) -> bool:
    words = _DECORATION.sub("", title)
    is_an_order = section in ("context", "outline", "criteria") and phrase("order").match(words)
    return phrase(section).fullmatch(words) is not None and not is_an_order
