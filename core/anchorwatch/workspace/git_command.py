"""The one place where git is started."""

import os
import subprocess
from collections.abc import Container, Mapping, Sequence

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import one_line
from anchorwatch.workspace.helpers import run_helper

_SETTINGS = ("GIT_CONFIG_", "GIT_EXEC_PATH")
_hosts_settings: dict[str, dict[str, str]] = {}
"""By workspace. One server follows the sessions of hosts that were started with different environments."""


class GitFailed(BadRequest):
    """Its message is git's own."""

    def __init__(self, message: str, exit_code: int | None = None) -> None:
        """With no `exit_code`, git did not start or did not finish."""
        super().__init__(message)
        self.exit_code = exit_code


def run_git(
    folder: str,
    arguments: Sequence[str],
    environment: Mapping[str, str],
    *,
    stdin: bytes = b"",
    timeout: float | None = None,
    good_exits: Container[int] = (0,),
    is_sheltered: bool = False,
) -> subprocess.CompletedProcess[bytes]:
    """Raises GitFailed. A sheltered git hears nothing of what is sent to our terminal or our group."""
    command = ["git", "-C", folder, *arguments]
    subcommand = next(word for word in arguments if not word.startswith("-") and "=" not in word)
    try:
        done = run_helper(command, stdin, timeout, environment, is_sheltered)
    except OSError as error:
        raise GitFailed(f"This needs git, which could not be started: {error.strerror}.") from error
    except subprocess.TimeoutExpired as error:
        raise GitFailed(f"git {subcommand} did not finish in {error.timeout:g} seconds") from error
    if done.returncode not in good_exits:
        said = one_line(os.fsdecode(done.stderr or done.stdout), 300)
        raise GitFailed(f"git {subcommand} failed: {said}", done.returncode)
    return done


def without_git_variables() -> dict[str, str]:
    """Our environment, less all that it says to git."""
    return {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}


def environment_for(folder: str) -> dict[str, str]:
    """With the settings that the agent's git has there, such as `safe.directory`, and no other repository or index."""
    enclosing = [each for each in list(_hosts_settings) if f"{folder}/".startswith(f"{each}/")]
    settings = _hosts_settings[max(enclosing, key=len)] if enclosing else _settings_in(os.environ)
    return without_git_variables() | settings


def use_settings_of_host(workspace: str, environment: Mapping[str, str]) -> None:
    """`workspace` is the top of its work tree, where it has one."""
    if settings := _settings_in(environment):
        _hosts_settings[workspace] = settings
    else:
        _hosts_settings.pop(workspace, None)


def _settings_in(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name.startswith(_SETTINGS)}
