"""The warning for an answer that is worked out from a damaged record."""

from anchorwatch.facade.review import periods_of
from anchorwatch.facade.sessions import SessionLog
from anchorwatch.model.text import plural
from anchorwatch_app.cli.output import say


def warn_of_damage(log: SessionLog) -> None:
    """For this session and those that it continues."""
    for each, _ in periods_of(log):
        if damaged := each.summary().damaged:
            problem = f"Session {each.id} has {plural(damaged, 'damaged record')}, so some changes may be missing here."
            say(f"{problem} `anchorwatch log {each.id}` shows where.", "yellow", stderr=True)
