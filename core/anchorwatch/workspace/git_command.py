"""The one place where git is started."""

import os
import subprocess
from collections.abc import Container, Mapping, Sequence

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import one_line

ANY_EXIT = range(256)


class GitFailed(BadRequest):
    """Its message is git's own."""


def run_git(
    folder: str,
    arguments: Sequence[str],
    environment: Mapping[str, str],
    *,
    stdin: bytes = b"",
    timeout: float | None = None,
    good_exits: Container[int] = (0,),
) -> subprocess.CompletedProcess[bytes]:
    """Raises GitFailed."""
    command = ["git", "-C", folder, *arguments]
    subcommand = next(word for word in arguments if not word.startswith("-") and "=" not in word)
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=timeout, env=environment)
    except OSError as error:
        raise GitFailed(f"This needs git, which could not be started: {error.strerror}.") from error
    except subprocess.TimeoutExpired as error:
        raise GitFailed(f"git {subcommand} did not finish in {error.timeout:g} seconds") from error
    if done.returncode not in good_exits:
        raise GitFailed(f"git {subcommand} failed: {one_line(os.fsdecode(done.stderr or done.stdout), 300)}")
    return done


def without_git_variables() -> dict[str, str]:
    """Our environment, less what would point git at another repository or index."""
    return {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
