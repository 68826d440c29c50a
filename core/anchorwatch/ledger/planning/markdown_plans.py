"""Plans in Markdown or plain text."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from anchorwatch.ledger.planning.choosing import NUMBER, choose_tasks, is_done
from anchorwatch.ledger.planning.drafts import Draft, PlanFile
from anchorwatch.ledger.planning.outline import Outline, Part
from anchorwatch.model.languages.phrases import phrase

_CHECK = re.compile(r"(?im)(?:^[\s>*+_-]*|\()check[*_]*:[*_]*\s*`([^`\n]+)`\)?")
_PARALLEL = re.compile(r"\[P\]|\(P\)")
_CODE_NAME = re.compile(r"\b[A-Z]{1,5}-?\d+[a-z]?\b")
_NAME = re.compile(rf"{_CODE_NAME.pattern}|(?<![\w.])\d+(?:\.\d+)*(?![^\W_])")
_BETWEEN_NAMES = r"(?i:[ ,，、*_:#&`–-]|and|tasks?|steps?|items?|任务|タスク){0,9}"
_LIST_OF_NAMES = re.compile(f"(?:{_BETWEEN_NAMES}(?:{_NAME.pattern}))+")
_RANGE = re.compile(r"\b([A-Z]{1,5}-?)(\d{1,4}) ?(?:[-–]|\.\.) ?\1(\d{1,4})\b")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)


def read_markdown(text: str) -> PlanFile:
    outline = Outline(text)
    tasks = _distinct(choose_tasks(outline))
    drafts = [_draft(outline, key, task) for key, task in tasks.items()]
    taken = {number for task in tasks.values() for number in range(task.start, task.end)}
    rest = "\n".join(line for number, line in enumerate(outline.lines) if number not in taken)
    context = re.sub(r"\n{3,}", "\n\n", _COMMENT.sub("", rest)).strip()
    _add_stated_dependencies(drafts, context)
    _add_dependencies_by_place(drafts)
    _add_waves(drafts, list(tasks.values()))
    return PlanFile(drafts, outline.title, context if context.lstrip("# ") != outline.title else "")


def tick_markdown(text: str, key: str) -> str:
    """With that task's box ticked, and those nested under it. All else stays as it is."""
    outline, lines = Outline(text), re.findall(r"[^\r\n]*(?:\r\n?|\n|$)", text)
    if task := _distinct(choose_tasks(outline)).get(key):
        for part in outline.parts:
            if task.start <= part.start < task.end and part.box and not is_done(part):
                lines[part.start] = re.sub(r"\[[^\]]\]", "[x]", lines[part.start], count=1)
    return "".join(lines)


def _distinct(tasks: Sequence[Part]) -> dict[str, Part]:
    """By key. The same words under another heading are another task."""
    found: dict[str, Part] = {}
    for task in tasks:
        key = "\n".join((*task.titles, task.words))
        if key not in found or is_done(found[key]):
            found[key] = task
    return found


def _draft(outline: Outline, key: str, task: Part) -> Draft:
    whole = "\n".join(outline.lines[task.start : task.end])
    check = _CHECK.search(whole)
    below = textwrap.dedent("\n".join(outline.lines[task.body : task.end])).strip("\n")
    above = [*task.titles, *_parents(task)]
    place = f"Under: {' › '.join(above)}" if above else ""
    words = task.words.replace(" ".join(check[0].split()), "") if check else task.words
    inner = (part for part in outline.parts if task.start < part.start < task.end and part.box)
    return Draft(
        text=" ".join(words.split()),
        key=key,
        details=re.sub(r"\n{3,}", "\n\n", f"{below}\n\n{place}").strip(),
        check=check[1].strip() if check else "",
        is_done=is_done(task),
        names=[name for part in (task, *inner) for name in _names_of(part)] + ([task.number] if task.number else []),
        needs=[name for found in phrase("depends_on").finditer(whole) for name in _names_after(whole, found.end())],
    )


def _parents(task: Part) -> list[str]:
    return [*_parents(task.parent), task.parent.words] if task.parent else []


def _names_of(part: Part) -> list[str]:
    words = part.words.lstrip("*_[ ")
    if labelled := phrase("step").match(words) or phrase("phase").match(words):
        return _NAME.findall(words[: labelled.end() + 6])[:1]
    return [found[found.lastindex or 0]] if (found := _CODE_NAME.match(words) or NUMBER.match(words)) else []


def _names_after(text: str, start: int) -> list[str]:
    """Only where names follow at once: "depends on Python 3" is about no task."""
    found = _LIST_OF_NAMES.match(text, start)
    return list(_names_in(found[0], _NAME)) if found else []


def _names_in(text: str, pattern: re.Pattern[str]) -> Iterator[str]:
    yield from pattern.findall(text)
    for prefix, first, last in _RANGE.findall(text):
        yield from (f"{prefix}{number:0{len(first)}}" for number in range(int(first), int(last)))


def _add_stated_dependencies(drafts: Sequence[Draft], context: str) -> None:
    """Such as "T008 blocks T009". Prose is easily misread, so here a task can only wait for an earlier one."""
    places = {name: place for place, draft in enumerate(drafts) for name in draft.names}
    for line in context.splitlines():
        if found := phrase("depends_on").search(line):
            waiting, needed = line[: found.start()], line[found.end() :]
        elif found := phrase("blocks").search(line):
            needed, waiting = line[: found.start()], line[found.end() :]
        else:
            continue
        for name in places.keys() & _names_in(waiting, _CODE_NAME):
            earlier = (each for each in _names_in(needed, _CODE_NAME) if places.get(each, len(drafts)) < places[name])
            drafts[places[name]].needs += earlier


def _add_dependencies_by_place(drafts: Sequence[Draft]) -> None:
    """Such as "after the previous item", or "after 2" in a list with no numbers. Both can only mean an earlier one."""
    has_numbers = any(name[0].isdigit() for draft in drafts for name in draft.names)
    for place, draft in enumerate(drafts, start=1):
        draft.names.append(f"place {place}")
        if not has_numbers:
            draft.needs += [f"place {each}" for each in range(1, place) if str(each) in draft.needs]
        if _waits_for_the_previous(f"{draft.text}\n{draft.details}"):
            draft.needs.append(f"place {place - 1}")


def _waits_for_the_previous(text: str) -> bool:
    return any(phrase("previous").match(text, found.end()) for found in phrase("depends_on").finditer(text))


def _add_waves(drafts: Sequence[Draft], tasks: Sequence[Part]) -> None:
    """Where some tasks are marked as parallel, only neighbours under one heading that both have the mark are."""
    if not any(_PARALLEL.search(task.text) for task in tasks):
        return
    for place in range(1, len(tasks)):
        pair = tasks[place - 1], tasks[place]
        is_beside = all(_PARALLEL.search(each.text) for each in pair) and pair[0].titles == pair[1].titles
        drafts[place].wave = drafts[place - 1].wave + (not is_beside)
