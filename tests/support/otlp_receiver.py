"""An OTLP/HTTP receiver on loopback that decodes what it is sent, and can be told to refuse it."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


def attributes(item):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in item.attributes}


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.refuses, self.refused, self.refusal = (), 0, 503
        self.spans, self.logs, self.beats, self.everything = [], [], [], b""

    def take(self, signal, body):
        self.everything += body
        if signal == "traces":
            [group] = ExportTraceServiceRequest.FromString(body).resource_spans
            self.resource = attributes(group.resource)
            self.spans += group.scope_spans[0].spans
        elif signal == "logs":
            self.logs += ExportLogsServiceRequest.FromString(body).resource_logs[0].scope_logs[0].log_records
        else:
            metrics = ExportMetricsServiceRequest.FromString(body).resource_metrics[0].scope_metrics[0].metrics
            self.beats.append({each.name: each.gauge.data_points[0].as_int for each in metrics})

    def named(self, start):
        return [span for span in self.spans if span.name.startswith(start)]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        signal, body = self.path.removeprefix("/v1/"), self.rfile.read(int(self.headers["Content-Length"]))
        self.server.headers = self.headers
        if is_refused := signal in self.server.refuses:
            self.server.refused += 1
        else:
            self.server.take(signal, body)
        self.send_response(self.server.refusal if is_refused else 200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def otlp_receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
