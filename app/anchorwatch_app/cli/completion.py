"""`anchorwatch completion`."""

from typing import Literal

from anchorwatch.store.home import Store
from anchorwatch.text import one_line
from anchorwatch_app.cli import build_app


def completion(shell: Literal["bash", "zsh", "fish", "powershell"], /) -> None:
    """Print the completion script for a shell. It edits no file.

    For example: `anchorwatch completion bash > ~/.local/share/bash-completion/completions/anchorwatch`

    Parameters
    ----------
    shell
        The shell to write it for.
    """
    print(build_app().generate_completion(shell=shell))


def session_ids(_: object) -> list[str]:
    """What the shell offers for a session. An id that could not be shown as it is, is left out."""
    ids = (summary.info.id for summary in Store().summaries() if summary.info)
    return [each for each in ids if each == one_line(each)]
