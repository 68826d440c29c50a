"""Changing a host's own files: shown first, backed up, and written in one step."""

import os
import stat
import time
from dataclasses import dataclass
from pathlib import Path

from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.model.inputs import LARGEST_HOST_FILE, read_input
from anchorwatch.store import durable


class InstallError(AnchorwatchError):
    """A host's file cannot be edited safely."""


@dataclass(frozen=True)
class Replacement:
    path: Path
    before: bytes | None
    after: bytes | None
    """None is an absent file."""
    ours: bool = False
    """The whole file is anchorwatch's, so it needs neither a diff nor a backup."""


@dataclass(frozen=True)
class Installation:
    replacements: tuple[Replacement, ...] = ()
    notes: tuple[str, ...] = ()
    """What the user still has to do or know."""

    @property
    def pending(self) -> list[Replacement]:
        return [each for each in self.replacements if each.before != each.after]

    def apply(self) -> list[Path]:
        """Make the changes, and return the backups."""
        for each in self.pending:
            if read_existing(each.path) != each.before:
                raise InstallError(f"{each.path} changed a moment ago. Nothing was written; run the command again.")
        return [backup for each in self.pending if (backup := _replace(each))]


def read_existing(path: Path) -> bytes | None:
    try:
        return read_input(path, LARGEST_HOST_FILE)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InstallError(f"{path} cannot be read: {error.strerror}. Nothing was changed.") from error


def _replace(replacement: Replacement) -> Path | None:
    path = Path(os.path.realpath(replacement.path))  # Dotfiles are often links; the link must stay one.
    backup = None
    if replacement.before is not None and not replacement.ours:
        backup = replacement.path.with_name(f"{replacement.path.name}.anchorwatch-{time.time_ns() // 1000}.bak")
        durable.write_file(backup, replacement.before)
    if replacement.after is None and not replacement.path.is_symlink():
        path.unlink()
        if replacement.ours and path.parent.name == "anchorwatch" and not any(path.parent.iterdir()):
            path.parent.rmdir()
        return backup
    mode = None if replacement.before is None else stat.S_IMODE(path.stat().st_mode)
    durable.make_folder(path.parent)
    durable.write_file(path, replacement.after or b"")
    if mode is not None:
        path.chmod(mode)
    return backup
