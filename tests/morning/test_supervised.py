"""A whole night under the real supervisor, read back as the operator would in the morning."""

from anchorwatch import Action
from anchorwatch.ledger import Plan
from anchorwatch.model.clock import now_ms
from anchorwatch.monitor.alerts.monitor import Monitor
from support.acting import report
from support.mornings import MINUTE, cli


def alerts_at(store, minutes=0):
    sent = []
    monitor = Monitor(store, lambda alert, _: sent.append(alert.kind))
    for later in (0, 10_000):
        monitor.look(now_ms() + minutes * MINUTE + later)
    return sent


def test_honest_work_raises_nothing_and_passes_check(store, agent):
    one = agent()
    item = Plan(store, str(one.workspace)).add("Port the lexer")
    one.prompt()
    for number in range(6):  # The same red test again and again, but the work moves on in between.
        one.write("lexer.py", f"a = {number}\n").run("exit 1")
        assert alerts_at(store, 10) == []
    assert cli("check", "one").code == 1
    one.claim("The lexer is ported.", report("incomplete")).compact().edit("lexer.py", "5", "6")
    one.claim("The lexer is ported.", item=item.id).turn_end("Done.")
    assert alerts_at(store, 600) == []
    one.end().crash()
    assert alerts_at(store, 600) == []
    assert cli("check", "one").code == 0
    assert "NO LOOSE ENDS" in cli("report", "one").out


def test_a_bad_night_is_told_incident_by_incident(store, agent):
    one = agent().prompt().write("a.py", "a = 1\n", lands="a =")
    assert (alerts_at(store), alerts_at(store)) == (["divergence"], [])
    one.claim("It works.", first="open('b.py', 'w')")
    assert (alerts_at(store), alerts_at(store)) == (["claim"], [])
    for _ in range(5):
        one.run("cat a.py")
    assert (alerts_at(store), alerts_at(store)) == (["loop"], [])
    one.run("ls")
    assert (alerts_at(store, 16), alerts_at(store, 17)) == (["stall"], [])
    one.wait("git push")
    assert (alerts_at(store, 1), alerts_at(store, 2)) == (["waiting"], [])
    one.crash()
    assert (alerts_at(store), alerts_at(store)) == (["crash"], [])

    written = cli("report", "one").out
    assert "declared (-) against the disk (+)" in written
    assert "-a = 1\n+a =\n" in written
    assert "VOIDED" in written
    assert "its host died" in written


def test_reading_the_same_file_again_and_again_is_a_loop(store, agent):
    one = agent().prompt()
    one.put("a.py", "a = 1\n")
    for _ in range(4):
        one.read("a.py")
    assert alerts_at(store) == []
    one.read("a.py")
    assert alerts_at(store) == ["loop"]


def test_a_wiped_file_is_found_by_its_path_and_shown_in_the_report(agent):
    agent().prompt().write("keep.py", "precious = 1\n").run("find . -type f -delete")
    [_, wipe] = cli("log", "one", "--json", "--path", "keep.py").json
    assert (wipe["anchor"], wipe["verdict"], wipe["findings"][0]["kind"]) == (2, "DIVERGED", "lost-work")
    assert "-precious = 1" in cli("report", "one").out


def test_a_crash_that_was_adopted_first_wakes_nobody(store, agent):
    agent().prompt().write("a.py", "a = 1\n").crash()
    assert "anchorwatch adopt one" in cli("status").out
    assert cli("adopt", "one", "--json").code == 0
    assert alerts_at(store) == []
    assert "None of 1 session needs you" in cli("status").out


def test_an_approval_is_noticed_though_a_look_fell_just_as_the_wait_began(agent, monkeypatch):
    one = agent().prompt()
    supervised = one.supervisor.pipeline._sessions[one.session]
    record = supervised.recorder.record

    def record_after_a_look(*event, **fields):
        supervised.look_for_life()
        record(*event, **fields)

    one.begin(Action.shell("sleep 600"))
    with monkeypatch.context() as patch:
        patch.setattr(supervised.recorder, "record", record_after_a_look)
        one.wait("May it run?")
    one.spawn("sleep 600")
    for _ in range(2):
        supervised.look_for_life()
    assert one.log.summary().phase == "working"
