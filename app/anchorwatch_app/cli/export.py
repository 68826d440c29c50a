"""`anchorwatch export`."""

from msgspec.structs import replace

from anchorwatch.model.errors import BadRequest
from anchorwatch.model.text import plural
from anchorwatch.monitor.export.whole import export_session
from anchorwatch.store.sessions import Store
from anchorwatch_app.cli.flags import Json, Session, Switch
from anchorwatch_app.cli.output import print_json, say


def export(session: Session = "", /, *, endpoint: str = "", content: Switch = False, json: Json = False) -> None:
    """Send a session to an OpenTelemetry collector as one trace. Sending it again makes no new trace.

    The standard OTEL_* variables say where and how.

    Parameters
    ----------
    endpoint
        The collector's OTLP/HTTP address, such as http://localhost:4318.
    content
        Also send prompts, commands, claims and file names, with secrets masked. File contents are never sent.
    """
    if endpoint and not endpoint.startswith(("http://", "https://")):
        raise BadRequest("--endpoint takes an address that begins with http:// or https://.")
    log = Store().session(session)
    guards = ("export.endpoint", "export.headers")
    log.store.config.require(*guards, workspace=log.workspace, otherwise="Nothing was sent.")
    settings = log.settings().export
    if endpoint and endpoint != settings.endpoint:
        settings = replace(settings, endpoint=endpoint, headers={})  # They hold the key to another collector.
    sent = export_session(log, replace(settings, content=content or settings.content))
    if json:
        print_json({"session": log.id, **sent._asdict()})
    else:
        say(f"Sent {plural(sent.spans, 'span')} and {plural(sent.events, 'event')} as trace {sent.trace}.")
