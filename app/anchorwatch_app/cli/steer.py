"""`anchorwatch pause`, `unpause`, `say` and `stop`."""

from anchorwatch.session import steering
from anchorwatch.store.sessions import Store
from anchorwatch_app.cli import output
from anchorwatch_app.cli.flags import Json, Session
from anchorwatch_app.cli.naming import announce, session_and_text
from anchorwatch_app.cli.output import print_json


def pause(session: Session = "", /, *, json: Json = False) -> None:
    """Hold the agent before its next call, until `anchorwatch unpause`."""
    log = Store().session(session)
    steering.pause(log)
    _report({"session": log.id, "paused": True}, json, f"Paused before its next call. {steering.AFTER_THE_LIMIT}")


def unpause(session: Session = "", /, *, json: Json = False) -> None:
    """Let a paused agent go on."""
    log = Store().session(session)
    text = "It is no longer paused." if steering.unpause(log) else "It was not paused."
    _report({"session": log.id, "paused": False}, json, text)


def say(session: Session = "", /, *text: str, item: str = "", json: Json = False) -> None:
    """Send the agent a message, which it reads at its next step. If a run has a question, this answers it.

    Parameters
    ----------
    text
        The message.
    item
        The item whose question to answer. Default: the first that has one.
    """
    log, message = session_and_text(session, " ".join(text))
    if log.id != session:
        announce(log, stderr=json)
    _report({"session": log.id, "said": message}, json, steering.say(log, message, item))


def stop(session: Session = "", /, *, json: Json = False) -> None:
    """End the agent's turn at its next step, and any `anchorwatch run` that drives it. It can be resumed."""
    log = Store().session(session)
    is_stopping = steering.stop(log)
    text = "It stops at its next step, and can be resumed." if is_stopping else "No turn is under way."
    _report({"session": log.id, "stopping": is_stopping}, json, text)


def _report(fields: dict[str, object], json: bool, text: str) -> None:
    if json:
        print_json(fields)
    else:
        output.say(text)
