"""Paths as the operator types them."""

import os

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.file_names import real_path
from anchorwatch.store.sessions import SessionLog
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
    return "." if absolute == log.workspace else record_path(log.workspace, absolute)
