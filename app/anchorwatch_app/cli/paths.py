"""Paths as the operator types them."""

import os

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.file_names import real_path
from anchorwatch.store.sessions import SessionLog
from anchorwatch.workspace.git import Repository
from anchorwatch.workspace.paths import record_path


def as_recorded(log: SessionLog, path: str) -> str:
    """The name that the records use. A link is not followed: it is itself a file that can be restored."""
    if not path:
        raise BadRequest("A path is empty. Nothing was changed.")
    here = real_path(os.getcwd())
    is_inside = not os.path.isabs(record_path(log.workspace, os.path.join(here, "")))
    absolute = os.path.normpath(os.path.join(here if is_inside else log.workspace, path))
    folder, name = os.path.split(absolute)
    if os.path.isabs(record_path(log.workspace, absolute)):  # It may still reach the workspace, through a link to it.
        absolute = os.path.join(real_path(folder), name)
    absolute = _in_its_work_tree(log, absolute)
    return "." if absolute == log.workspace else record_path(log.workspace, absolute)


def _in_its_work_tree(log: SessionLog, absolute: str) -> str:
    """A path in another work tree of the repository means its counterpart, unless the session changed it there."""
    repository, own_top = Repository(absolute), log.info.work_tree
    top = str(repository.top() or "")
    if not (top and own_top) or top == own_top or repository.main_top() != log.info.repository:
        return absolute
    log.summary()
    name = record_path(log.workspace, absolute)
    if any(f"{each}/".startswith(f"{name}/") for each in log.timeline.paths()):
        return absolute
    return own_top + absolute.removeprefix(top)
