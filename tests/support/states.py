"""What an operator would be shown and sent."""

from anchorwatch.model.clock import now_ms
from anchorwatch.monitor.alerts.monitor import Monitor
from anchorwatch.monitor.attention import survey
from support.waiting import wait_until


def entry_of(store, session):
    return next((each for each in survey(store, now_ms()) if each.info.id == session), None)


def becomes(store, session, activity):
    """The session's entry, once it shows this activity."""

    def reached():
        return entry if (entry := entry_of(store, session)) and entry.attention.activity == activity else None

    return wait_until(reached, f"{session} to be {activity}")


def alerts_due(store, minutes=5):
    """The kinds of alert that would have gone out, had nothing happened for so long."""
    sent = []
    monitor = Monitor(store, lambda alert, _: sent.append(alert.kind))
    for later in (0, 10_000):
        monitor.look(now_ms() + minutes * 60_000 + later)
    return sent
