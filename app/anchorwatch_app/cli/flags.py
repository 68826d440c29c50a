"""The arguments and flags that commands share."""

from typing import Annotated

from cyclopts import Parameter

from anchorwatch import Store
from anchorwatch.model.text import one_line


def session_ids(_: object) -> list[str]:
    """What the shell offers for a session. An id that could not be shown as it is, is left out."""
    ids = (summary.info.id for summary in Store().summaries() if summary.info)
    return [each for each in ids if each == one_line(each)]


_SESSION_HELP = "A session's id or its start, or a project's folder or name. Default: this project's latest session."
Session = Annotated[str, Parameter(help=_SESSION_HELP, completer=session_ids)]
Switch = Annotated[bool, Parameter(negative="")]
Json = Annotated[bool, Parameter(name="--json", negative="", help="Print JSON.")]
Yes = Annotated[bool, Parameter(name=["--yes", "-y"], negative="", help="Answer the confirmation with yes.")]
