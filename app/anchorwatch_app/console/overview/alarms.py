"""What rings the bell: the same incidents as the monitor's alerts, from the moment that the console opened."""

from collections.abc import Iterator, Sequence

from anchorwatch.model.clock import now_ms
from anchorwatch.model.event_data import RoundNumber
from anchorwatch.model.settings.alerts import AlertSettings
from anchorwatch.model.summary import Summary
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.monitor.alerts.channels import Alert
from anchorwatch.monitor.alerts.incidents import Incident, activity_incident, recorded_incidents
from anchorwatch.monitor.attention import Entry
from anchorwatch.store.sessions import Store


class Alarms:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._earlier: dict[str, tuple[Summary, str | None]] | None = None
        """By session: how it stood, and the identity of the incident that it was in."""

    def raised_by(self, entries: Sequence[Entry]) -> list[Alert]:
        """Those that are new since the last call. It reads sessions, so it belongs in a worker."""
        earlier, self._earlier, now, alerts = self._earlier, {}, now_ms(), []
        settings = {each: self._store.settings(each).alerts for each in {entry.info.workspace for entry in entries}}
        for entry in entries:
            limits = settings[entry.info.workspace]
            lasting = activity_incident(entry.summary, entry.attention, limits, now)
            identity = f"{lasting.kind} {lasting.identity}" if lasting else None
            self._earlier[entry.info.id] = entry.summary, identity
            if earlier is not None:
                before, told = earlier.get(entry.info.id, (Summary(), None))
                found = [*self._recorded(entry, before, limits), *([lasting] if lasting and identity != told else [])]
                alerts += [each.alert(entry.info, now) for each in found if each.kind in limits.on]
        return alerts

    def _recorded(self, entry: Entry, before: Summary, limits: AlertSettings) -> Iterator[Incident]:
        now = entry.summary
        is_worse = now.diverged > before.diverged or now.rejected > before.rejected
        if is_worse and (log := self._store.find(entry.info.id)):
            log.summary()
            rounds = log.timeline.events(EventKind.ROUND)[: before.verified + before.rejected]
            told_round = max((RoundNumber.of(each).round or 0 for each in rounds), default=0)
            yield from recorded_incidents(
                log, now, {"divergence": str(before.diverged), "claim": str(told_round)}, limits
            )
