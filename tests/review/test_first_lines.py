from anchorwatch.model.summary import Summary
from anchorwatch.model.timeline_events import Event, EventKind
from support.mornings import cli


def test_lost_work_leads_until_it_is_back(start):
    agent = start(files={"notes.txt": "one\ntwo\n"}).write("a.py", "a\n").claim("Done.").run("rm notes.txt")
    agent.write("b.py", "b\n").turn_end().end()
    first = cli("status").out.split("\n\n")[1]
    assert "Reviewed   1 claim" in first and "Changed    3 files, 2 not verified" in first
    assert "2 lines of your work, not back" in first and "anchorwatch restore night --anchor 2" in first
    cli("restore", "night", "--anchor", 2, "--yes"), cli("ack", "night")
    for told in (cli("status", "night").out, cli("report", "night").out.split("\n## ")[0]):
        assert "2 lines of your work, now back" in told and "diff night --since verified" in told
    cli("restore", "night", "--undo", "--yes")
    assert "not back" in cli("status", "night").out


def test_a_check_that_passed_and_now_fails_leads_to_bisect(start, configure):
    configure('[verifier]\nchecks = ["grep -q fine a"]')
    start().write("a", "fine\n").claim("Done.").write("a", "broken\n").claim("More.").turn_end().end()
    assert "anchorwatch bisect night --since 1 --check 'grep -q fine a'" in cli("status").out


def test_waits_and_the_time_after_a_crash_are_not_work():
    summary = Summary()
    story = [(1, "started"), (2, "prompt"), (12, "waiting"), (100, "answered"), (105, "turn-end"), (110, "verifying")]
    for at, kind in [*story, (117, "round"), (200, "prompt"), (900, "started"), (901, "prompt"), (904, "ended")]:
        summary.count_event(Event(EventKind(kind), at, data={"round": 1}))
    assert summary.time_working == 10 + 5 + 7 + 3
