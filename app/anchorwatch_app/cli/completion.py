"""`anchorwatch completion`."""

from typing import Literal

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
