"""A temporary folder in which the demo and the self-test can do harm, with a store and git settings of its own."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.model.file_names import real_path
from anchorwatch_app.stopping import unwinding_when_stopped


@contextlib.contextmanager
def scratch_folder(purpose: str) -> Iterator[tuple[Path, contextlib.ExitStack]]:
    """The folder, and a stack for whatever else is to be cleared away with it, even if this process is stopped."""
    if not shutil.which("git"):
        raise AnchorwatchError(f"The {purpose} needs git, which is not on PATH.")
    leftovers = contextlib.ExitStack()
    with unwinding_when_stopped(last_resort=leftovers.close), leftovers:
        folder = tempfile.TemporaryDirectory(prefix=f"anchorwatch-{purpose}-", ignore_cleanup_errors=True)
        root = Path(real_path(leftovers.enter_context(folder)))
        leftovers.callback(_replace_environment, dict(os.environ))
        _replace_environment(_environment(root))
        yield root, leftovers


def _environment(root: Path) -> dict[str, str]:
    """For the agent, and for this process too: the console runs checks and git when the operator asks."""
    (root / "tmp").mkdir()
    (root / "gitconfig").write_text("[user]\nname = demo\nemail = demo@example.invalid\n[core]\nexcludesFile =\n")
    # An inherited GIT_DIR would aim the script's `git reset --hard` at the user's own repository.
    dropped = ("GIT_", "ANCHORWATCH_", "PYTHONSAFEPATH")
    return {name: value for name, value in os.environ.items() if not name.startswith(dropped)} | {
        "ANCHORWATCH_HOME": str(root / "store"),
        "ANCHORWATCH_MONITOR": "0",
        "GIT_CEILING_DIRECTORIES": str(root),
        "GIT_CONFIG_GLOBAL": str(root / "gitconfig"),
        "GIT_CONFIG_NOSYSTEM": "1",
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()]),
        "TMPDIR": str(root / "tmp"),
    }


def _replace_environment(variables: Mapping[str, str]) -> None:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)
