"""Sending one session from its start."""

from typing import NamedTuple

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.settings.schema import ExportSettings
from anchorwatch.monitor.export import otlp
from anchorwatch.monitor.export.backlog import SIGNALS, Position, batches
from anchorwatch.store.sessions import SessionLog


class Exported(NamedTuple):
    trace: str
    spans: int
    events: int


def export_session(log: SessionLog, settings: ExportSettings) -> Exported:
    """A session that is still running is sent as it stands. Raises NotDelivered."""
    if not (signals := list(filter(otlp.is_enabled, SIGNALS))):
        raise BadRequest("Nothing was sent: OTEL_SDK_DISABLED, or each OTEL_*_EXPORTER, turns export off.")
    collector, counts = otlp.Collector(settings), dict.fromkeys(SIGNALS, 0)
    for signal in signals:
        for steps, _ in batches(log, signal, Position(), is_over=True):
            try:
                counts[signal] += collector.send(signal, log.info, steps)
            except otlp.NotDelivered as error:
                advice = "Run it again when the collector is up: the ids stay the same."
                if signal == "logs" and counts["traces"]:
                    advice = "The trace was sent. For a backend that takes no logs, set OTEL_LOGS_EXPORTER=none."
                raise otlp.NotDelivered(f"{error} {advice}") from error
    return Exported(trace=f"{otlp.trace_id(log.info):032x}", spans=counts["traces"], events=counts["logs"])
