"""How records name files: relative with forward slashes inside the workspace, absolute outside it."""

import os
import tempfile

from anchorwatch.model.file_names import as_stored


def record_path(workspace: str, absolute: str) -> str:
    prefix = os.path.join(workspace, "")
    return (absolute.removeprefix(prefix) if absolute.startswith(prefix) else absolute).replace(os.sep, "/")


def stored_path(workspace: str, path: str) -> str:
    """The name of the file or link itself, spelled as the disk has it."""
    return record_path(workspace, as_stored(os.path.join(workspace, path), workspace))


def resolve(workspace: str, path: str, cwd: str | None = None) -> str:
    """The name of the file that a tool reaches through `path`, links followed."""
    return stored_path(workspace, os.path.realpath(os.path.join(workspace, cwd or "", path)))


def is_inside(path: str) -> bool:
    return not os.path.isabs(path)


def is_too_broad(workspace: str) -> bool:
    """A home or root folder is no project: sweeping it would be slow, and would copy private files."""
    home = os.path.realpath(os.path.expanduser("~"))
    return os.path.join(home, "").startswith(os.path.join(workspace, "")) or os.path.dirname(workspace) == workspace


def is_scratch(workspace: str, absolute: str) -> bool:
    """Whether it is in a temporary folder, and not beside a workspace or home folder that is kept there."""
    path = os.path.join(absolute, "")
    for folder in (tempfile.gettempdir(), "/tmp", "/var/tmp"):
        if path.startswith(temporary := os.path.join(os.path.realpath(folder), "")):
            branch = os.path.join(temporary, path.removeprefix(temporary).partition("/")[0], "")
            kept = (workspace, os.path.realpath(os.path.expanduser("~")))
            return branch == temporary or not any(os.path.join(each, "").startswith(branch) for each in kept)
    return False


def is_folder(absolute: str) -> bool:
    return os.path.isdir(absolute) and not os.path.islink(absolute)
