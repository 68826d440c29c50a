"""Closing a tool call for a JavaScript plugin."""

from typing import Any

from anchorwatch.model.actions import Outcome
from anchorwatch.session import events
from anchorwatch.session.pipeline import OpenCall, Pipeline


def open_call(pipeline: Pipeline, session: str, call: str) -> OpenCall | None:
    return next((each for each in pipeline.open_calls(session) if each.call == call), None)


def close_call(
    pipeline: Pipeline, session: str, opened: OpenCall, outcome: Outcome, *, room: int | None = None
) -> dict[str, Any]:
    """Returns the answer to the plugin's `post`."""
    event = events.AfterCall(session=session, call=opened.call, agent=opened.agent, outcome=outcome, room=room)
    response = pipeline.handle(event)
    return {"feedback": response.context, "stop": response.stop, "warning": response.warning}
