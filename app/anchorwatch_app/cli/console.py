"""`anchorwatch` with no command."""

from typing import Annotated

from cyclopts import Parameter

from anchorwatch.store.sessions import Store
from anchorwatch_app.cli.flags import session_ids
from anchorwatch_app.console import run_console

_TARGET = "A session's id or a unique prefix of it, a workspace, a dsh-anchor tree or a dsh-longhorizon run."


def console(
    target: Annotated[str | None, Parameter(help=_TARGET, completer=session_ids)] = None,
    /,
    *,
    read_only: Annotated[bool, Parameter(negative="", help="Hide every action that changes anything.")] = False,
) -> None:
    run_console(Store(), target, read_only=read_only)
