"""The warning for an answer that is worked out from damaged or incomplete records."""

from anchorwatch.history.gaps import damage_in
from anchorwatch.store.sessions import SessionLog
from anchorwatch_app.cli.output import say


def warn_of_damage(log: SessionLog) -> None:
    for damage in damage_in(log):
        say(f"{damage} `anchorwatch log {damage.session}` shows where.", "yellow", stderr=True)
