"""Handing steps and heartbeats to the OpenTelemetry SDK, and learning whether they arrived."""

import logging
import os
import re
import socket
import time
from collections.abc import Mapping, Sequence
from importlib.metadata import entry_points
from typing import Any

from blake3 import blake3
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.logs import SeverityNumber
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import Decision

from anchorwatch.model.errors import AnchorwatchError, BadRequest
from anchorwatch.model.secrets import mask
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.model.settings.schema import ExportSettings
from anchorwatch.model.text import one_line, printable
from anchorwatch.monitor.export.backlog import Signal
from anchorwatch.monitor.export.steps import SESSION, Attributes, Step
from anchorwatch.version import __version__

_EXPORTERS = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}
_BAD_DATA = re.compile(r"code: (?:400|413|StatusCode.INVALID_ARGUMENT)\b")
_NANOSECONDS, _LONGEST_TEXT = 1_000_000, 4000


class NotDelivered(AnchorwatchError):
    """The collector could not be reached, or refused."""


class Rejected(NotDelivered):
    """The collector found fault with the data itself. OTLP forbids sending that again."""


def trace_id(info: SessionInfo) -> int:
    return _id(info, "trace", 16)


def is_enabled(signal: str) -> bool:
    is_disabled = os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"
    return not is_disabled and os.environ.get(f"OTEL_{signal.upper()}_EXPORTER", "").strip().lower() != "none"


class Collector:
    """The SDK's own queues drop what cannot be sent, so each batch is made in memory and exported directly."""

    def __init__(self, settings: ExportSettings) -> None:
        self._settings = settings
        self._exporters: dict[str, Any] = {}
        own = {"service.name": "anchorwatch", "service.version": __version__, "host.name": socket.gethostname()}
        own["service.instance.id"] = own["host.name"]
        self._resource = Resource.create(own).merge(OTELResourceDetector().detect())

    def send(self, signal: Signal, info: SessionInfo, steps: Sequence[Step]) -> int:
        """Returns how many were sent, which a sampler can make fewer."""
        if made := (self._spans if signal == "traces" else self._log_records)(info, steps):
            self._export(signal, made)
        return len(made)

    def beat(self, gauges: Mapping[str, int]) -> None:
        reader = InMemoryMetricReader()
        provider = MeterProvider([reader], self._resource, shutdown_on_exit=False)
        meter = provider.get_meter("anchorwatch", __version__)
        for name, value in {"anchorwatch.heartbeat": int(time.time()), **gauges}.items():
            meter.create_gauge(name).set(value)
        try:
            self._export("metrics", reader.get_metrics_data())
        finally:
            provider.shutdown()

    def _spans(self, info: SessionInfo, steps: Sequence[Step]) -> Sequence[object]:
        ids, made = _StableIds(info), InMemorySpanExporter()
        provider = TracerProvider(resource=self._resource, id_generator=ids, shutdown_on_exit=False)
        provider.add_span_processor(SimpleSpanProcessor(made))
        if (
            provider.sampler.should_sample(Context(), trace_id(info), SESSION).decision
            is not Decision.RECORD_AND_SAMPLE
        ):
            return ()
        tracer = provider.get_tracer("anchorwatch", __version__)
        for step in steps:
            ids.key, attributes = step.key, self._attributes(info, step)
            parent = Context() if step.key == SESSION else _within(info, SESSION)
            kind = trace.SpanKind.CLIENT if step.is_request else trace.SpanKind.INTERNAL
            span = tracer.start_span(
                one_line(step.name), parent, kind, attributes=attributes, start_time=step.start * _NANOSECONDS
            )
            if step.event:  # For backends that keep traces and no logs.
                span.add_event(step.event, attributes, step.end * _NANOSECONDS)
            if step.error:
                span.set_status(trace.StatusCode.ERROR)
            span.end(max(step.start, step.end) * _NANOSECONDS)
        return made.get_finished_spans()

    def _log_records(self, info: SessionInfo, steps: Sequence[Step]) -> Sequence[object]:
        made = InMemoryLogRecordExporter()
        provider = LoggerProvider(self._resource, shutdown_on_exit=False)
        provider.add_log_record_processor(SimpleLogRecordProcessor(made))
        logger = provider.get_logger("anchorwatch", __version__)
        for step in steps:
            logger.emit(
                timestamp=step.end * _NANOSECONDS,
                context=_within(info, step.key),
                severity_number=SeverityNumber.WARN if step.error else SeverityNumber.INFO,
                event_name=step.event,
                body=step.event,
                attributes=self._attributes(info, step) | {"log.record.uid": f"{_id(info, step.key, 16):032x}"},
            )
        return made.get_finished_logs()

    def _attributes(self, info: SessionInfo, step: Step) -> dict[str, Any]:
        chosen: Attributes = {"gen_ai.conversation.id": info.id, "error.type": step.error or None, **step.attributes}
        chosen |= step.content if self._settings.content else {}
        return {name: _safe(value) for name, value in chosen.items() if value is not None}

    def _export(self, signal: str, data: object) -> None:
        complaints, logger = _Complaints(), logging.getLogger("opentelemetry")
        logger.addHandler(complaints)
        logger.propagate = False
        try:
            result = self._exporter(signal).export(data)
        except OSError as error:  # Such as a certificate file that is not there.
            raise NotDelivered(f"The {signal} could not be sent: {error}") from error
        finally:
            logger.removeHandler(complaints)
        if result.name != "SUCCESS":
            kind = Rejected if _BAD_DATA.search(complaints.first) else NotDelivered
            raise kind(f"The collector did not take the {signal}. {one_line(mask(complaints.first), 400)}")

    def _exporter(self, signal: str) -> Any:
        if signal not in self._exporters:
            protocol = os.environ.get(f"OTEL_EXPORTER_OTLP_{signal.upper()}_PROTOCOL", "")
            protocol = (protocol or os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL", "")).strip() or "http/protobuf"
            options: dict[str, Any] = {"headers": self._settings.headers} if self._settings.headers else {}
            if endpoint := self._settings.endpoint:
                protocol, options["endpoint"] = "http/protobuf", f"{endpoint.rstrip('/')}/v1/{signal}"
            found = entry_points(group=f"opentelemetry_{signal}_exporter", name=_EXPORTERS.get(protocol, protocol))
            if not found:
                ways = "Use http/protobuf, or for grpc install the extra: anchorwatch[grpc]."
                raise BadRequest(f"No exporter is installed for the OTLP protocol {one_line(protocol)!r}. {ways}")
            self._exporters[signal] = next(iter(found)).load()(**options)
        return self._exporters[signal]


class _StableIds(IdGenerator):
    def __init__(self, info: SessionInfo) -> None:
        self._info, self.key = info, SESSION

    def generate_trace_id(self) -> int:
        return trace_id(self._info)

    def generate_span_id(self) -> int:
        return _id(self._info, self.key, 8)


class _Complaints(logging.Handler):
    """An exporter says why it failed only in its log."""

    first = ""

    def emit(self, record: logging.LogRecord) -> None:
        self.first = self.first or record.getMessage()


def _id(info: SessionInfo, key: str, size: int) -> int:
    """The time and workspace are in it, since two machines may give their sessions the same name."""
    return int.from_bytes(blake3(ascii((info.id, info.created, info.workspace, key)).encode()).digest(size))


def _within(info: SessionInfo, key: str) -> Context:
    sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
    span = trace.SpanContext(trace_id(info), _id(info, key, 8), is_remote=False, trace_flags=sampled)
    return trace.set_span_in_context(trace.NonRecordingSpan(span), Context())


def _safe(value: Any) -> Any:
    """Protobuf refuses a whole batch over one name that is not UTF-8."""
    if isinstance(value, list):
        return [_safe(each) for each in value]
    return printable(mask(value))[:_LONGEST_TEXT] if isinstance(value, str) else value
