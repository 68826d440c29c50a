"""Plans in JSON: ralph's `prd.json` and Task Master's `tasks.json`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from anchorwatch.ledger.planning.drafts import Draft, PlanFile
from anchorwatch.model.errors import BadRequest

_KNOWN = "Only ralph's prd.json and Task Master's tasks.json are read as JSON plans."
_CLOSED = ("done", "completed", "cancelled", "deferred")
_NOT_DETAILS = ("title", "passes", "status", "priority", "dependencies", "dependsOn", "check")
_OPEN_MARK = re.compile(r'("passes"\s*:\s*)false|("status"\s*:\s*)"[^"]*"')


class _Task(msgspec.Struct, rename="camel"):
    title: str
    id: str | int | float = ""
    passes: bool | None = None
    status: str = ""
    priority: float | str | None = None
    dependencies: list[str | int | float] | None = None
    depends_on: list[str | int | float] | None = None
    check: str = ""


def read_json(text: str) -> PlanFile:
    """Raises BadRequest."""
    try:
        return _read(msgspec.json.decode(text))
    except msgspec.ValidationError as error:
        raise BadRequest(f"A task is not as expected: {error}. {_KNOWN}") from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadRequest(f"It is not valid JSON: {error}.") from error


def tick_json(text: str, key: str) -> str:
    """With that task marked as done. Each mark is tried in turn, so that the file keeps its layout."""
    if all(draft.key != key for draft in read_json(text).open):
        return text
    for mark in _OPEN_MARK.finditer(text):
        done = f"{mark[1]}true" if mark[1] else f'{mark[2]}"done"'
        ticked = text[: mark.start()] + done + text[mark.end() :]
        if all(draft.key != key for draft in read_json(ticked).open):
            return ticked
    return text


def _read(document: Any) -> PlanFile:
    holder = _holder_of_tasks(document)
    name = "userStories" if "userStories" in holder else "tasks"
    listed = list(zip(msgspec.convert(holder[name], list[_Task]), holder[name], strict=True))
    if name == "userStories":
        listed.sort(key=lambda each: each[0].priority if isinstance(each[0].priority, float) else float("inf"))
    elif not all(task.status for task, _ in listed):
        raise BadRequest(f"Its tasks have no `status`. {_KNOWN}")
    rest = {key: value for key, value in holder.items() if key not in (name, "metadata", "meta", "branchName")}
    title = str(holder.get("branchName") or holder.get("project") or "").rpartition("/")[2]
    return PlanFile([_draft(task, fields) for task, fields in listed], title, "\n".join(_described(rest)))


def _holder_of_tasks(document: Any) -> Mapping[str, Any]:
    """Task Master keeps a list under each tag."""
    if not isinstance(document, dict):
        raise BadRequest(_KNOWN)
    if "userStories" in document or isinstance(document.get("tasks"), list):
        return document
    tags = {tag: each for tag, each in document.items() if isinstance(each, dict) and each.get("tasks")}
    unfinished = [tag for tag, each in tags.items() if _read({"tasks": each["tasks"]}).open]
    if len(unfinished) > 1 and "master" not in unfinished:
        raise BadRequest(f"It has open tasks under several tags: {', '.join(unfinished)}. Keep one of them in a copy.")
    if not tags:
        raise BadRequest(_KNOWN)
    chosen: Mapping[str, Any] = tags["master" if "master" in unfinished else (unfinished or list(tags))[0]]
    return chosen


def _draft(task: _Task, fields: Mapping[str, Any]) -> Draft:
    names = [_name(task.id)]
    return Draft(
        text=" ".join(task.title.split()),
        key=f"{task.id}\n{task.title}",
        details="\n".join(_described({key: value for key, value in fields.items() if key not in _NOT_DETAILS})),
        check=task.check,
        is_done=bool(task.passes) or task.status in _CLOSED,
        names=names,
        needs=[_name(each) for each in task.dependencies or task.depends_on or ()],
    )


def _name(written: str | float) -> str:
    """`3.2` is a subtask of task 3."""
    return re.sub(r"^(\d+)\.\d+$", r"\1", str(written))


def _described(fields: Mapping[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in fields.items():
        label = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", key).capitalize()
        if isinstance(value, dict | list) and value:
            yield f"{indent}{label}:"
            yield from _described(value, f"{indent}  ") if isinstance(value, dict) else _listed(value, indent)
        elif value:
            yield f"{indent}{label}: {value}"


def _listed(values: Sequence[Any], indent: str) -> Iterator[str]:
    for value in values:
        if isinstance(value, dict):
            yield f"{indent}- " + "\n".join(_described(value, f"{indent}  ")).lstrip()
        else:
            yield f"{indent}- {value}"
