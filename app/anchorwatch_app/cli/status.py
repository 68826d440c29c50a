"""`anchorwatch status`, as the parser sees it. Its plain forms do not come this way: see `shortcuts`."""

from anchorwatch_app.cli.flags import Json, Session, Switch
from anchorwatch_app.cli.status_listing import list_sessions


def status(session: Session = "", /, *, all: Switch = False, seen: Switch = False, json: Json = False) -> None:
    """List sessions, those that need you first. It opens with how the first of them went; name another to see its own.

    Parameters
    ----------
    all
        List every session, however many are over. JSON always does.
    seen
        Afterwards, count every session as looked at.
    """
    list_sessions(session, all=all, seen=seen, json=json)
