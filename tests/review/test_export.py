import os
import subprocess
import sys

import pytest

from anchorwatch.model.actions import Action
from anchorwatch.model.usage import Spent, Usage
from anchorwatch.monitor.export.live import LiveExport
from anchorwatch.store.usage_file import UsageLine
from support.acting import report
from support.mornings import cli
from support.otlp_receiver import attributes, otlp_receiver
from support.waiting import wait_until


@pytest.fixture
def collector(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)
    with otlp_receiver() as server:
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.url)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "0.5")
        yield server


def private_night(start):
    agent = start(files={"PRIVATE-notes": "PRIVATE\n"}).prompt("PRIVATE wish").write("PRIVATE\udcff.py", "FILE-TEXT")
    agent.claim("PRIVATE claim").run("rm PRIVATE-notes").claim("PRIVATE too", report("incomplete", missing="PRIVATE"))
    usage, spent = Usage(at=1, model="m", input=70, output=5), Spent(input=70, output=5)
    agent.log.usage.append(UsageLine(turn=1, epoch=1, usage=usage, spent=spent))
    return agent.turn_end("PRIVATE words").end()


def test_a_session_is_one_trace_by_the_conventions_however_often_it_is_sent(start, collector, monkeypatch):
    monkeypatch.setenv("OTEL_SERVICE_NAME", "fleet")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-team=parsers")
    private_night(start)
    sent = cli("export", "night", "--json").json
    [root], tools, [chat] = map(collector.named, ("invoke_agent", "execute_tool", "chat m"))
    assert {span.trace_id.hex() for span in collector.spans} == {sent["trace"]} and not root.parent_span_id
    assert (chat.kind, root.kind) == (chat.SPAN_KIND_CLIENT, root.SPAN_KIND_INTERNAL)
    assert all(span.parent_span_id == root.span_id for span in (*tools, chat))
    verdicts = [(attributes(span)["anchorwatch.verdict"], attributes(span).get("error.type")) for span in tools]
    assert verdicts == [("OK", None), ("DIVERGED", "lost-work")]
    assert [attributes(span)["gen_ai.usage.input_tokens"] for span in (root, chat)] == [70, 70]
    results = [each for each in collector.logs if each.event_name == "gen_ai.evaluation.result"]
    assert [attributes(each)["gen_ai.evaluation.score.label"] for each in results] == ["pass", "fail"]
    assert [each.span_id for each in results] == [span.span_id for span in collector.named("verify")]
    assert (collector.resource["service.name"], collector.headers["x-team"]) == ("fleet", "parsers")
    assert b"PRIVATE" not in collector.everything

    cli("export", "night", "--content")
    assert len({span.span_id for span in collector.spans}) == sent["spans"] == len(collector.spans) / 2
    assert all(text in collector.everything for text in (b"rm PRIVATE-notes", b"PRIVATE wish", b"PRIVATE claim"))
    assert b"FILE-TEXT" not in collector.everything


def test_a_denied_call_is_sent_without_its_text(start, collector, configure):
    configure('[protect]\nmode = "deny"\n')
    agent = start(files={"PRIVATE-notes": "PRIVATE\n"})
    agent.supervisor.decide("night", "call", Action.shell("rm PRIVATE-notes"))
    cli("export", "night")
    assert len(collector.named("denied")) == 1 and b"PRIVATE" not in collector.everything


def test_what_did_not_arrive_is_an_error(start, collector, monkeypatch):
    start().write("a", "a").end()
    collector.refuses = ("logs",)
    assert "The trace was sent" in (ran := cli("export", "night")).err and ran.code == 1
    monkeypatch.setenv("OTEL_LOGS_EXPORTER", "none")
    assert cli("export", "night").code == 0
    collector.refuses = ("traces",)
    assert "did not take the traces" in cli("export", "night").err
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    assert "Nothing was sent" in cli("export", "night").err


def test_nothing_is_sent_unless_it_is_turned_on_and_a_later_monitor_catches_up(start, store, collector, configure):
    agent = start().write("a", "1")
    assert not LiveExport(store, store.summaries, bool).look() and not collector.everything
    configure("[export]\notlp = true")
    LiveExport(store, store.summaries, bool).look()
    collector.refuses = ("traces",)
    agent.write("a", "2").end()
    assert LiveExport(store, store.summaries, bool).look() and len(collector.named("execute_tool")) == 1
    collector.refuses = ()
    assert not LiveExport(store, store.summaries, bool).look()
    assert (len(collector.named("execute_tool")), len(collector.named("invoke_agent"))) == (2, 1)


def test_data_that_the_collector_rejects_is_not_sent_again(start, store, collector, configure):
    configure("[export]\notlp = true")
    agent = start().write("a", "1")
    collector.refuses, collector.refusal = ("traces",), 400
    assert not LiveExport(store, store.summaries, bool).look()
    collector.refuses = ()
    agent.write("a", "2").end()
    LiveExport(store, store.summaries, bool).look()
    assert [attributes(span)["anchorwatch.anchor"] for span in collector.named("execute_tool")] == [2]


def test_the_monitor_sends_each_action_once_through_an_outage_and_beats(start, store, collector, configure):
    configure("[export]\notlp = true\nheartbeat = 0.1")
    agent = start()
    slow = agent.begin(Action.shell("sleep 1"))
    agent.write("a", "1")
    monitor = subprocess.Popen([sys.executable, "-m", "anchorwatch.monitor.alerts", store.home, store.config.path])
    try:
        wait_until(lambda: collector.named("execute_tool") and len(collector.beats) > 1, "a span and two beats")
        assert collector.beats[-1]["anchorwatch.sessions.live"] == 1 and not collector.named("invoke_agent")
        collector.refuses = ("traces", "logs", "metrics")
        agent.finish(slow, exit_code=0).write("a", "2").end()
        wait_until(lambda: collector.refused >= 3, "the outage to be met")
        collector.refuses = ()
        assert monitor.wait(60) == 0
    finally:
        monitor.kill()
    assert [attributes(span)["anchorwatch.anchor"] for span in collector.named("execute_tool")] == [2, 1, 3]
    assert len(collector.named("invoke_agent")) == 1 and collector.beats[-1]["anchorwatch.sessions.live"] == 0


def test_status_and_the_monitor_do_not_load_the_sdk():
    imports = "import sys, anchorwatch_app.cli.status, anchorwatch.monitor.alerts.monitor"
    subprocess.run([sys.executable, "-c", f"{imports}; assert 'opentelemetry' not in sys.modules"], check=True)
