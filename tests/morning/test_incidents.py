"""The monitor's judgement, with the clock in the test's hands. Every look is by a new monitor, and by an old one."""

import os
import random
import shutil

import pytest

from anchorwatch.history.upkeep import usage
from anchorwatch.ledger import Plan
from anchorwatch.model.clock import now_ms
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.monitor.alerts.monitor import Monitor
from anchorwatch.session.adoption import adopt
from anchorwatch.store import durable
from anchorwatch.store.contents import content_hash
from anchorwatch.workspace import fingerprint_cache
from anchorwatch.workspace.processes import identify
from support.mornings import MINUTE


class Watch:
    def __init__(self, store, restarting):
        self._store, self._restarting, self._monitor, self.alerts = store, restarting, None, []

    def __call__(self, after_minutes=0):
        """The kinds of alert that two looks, ten seconds apart, send."""
        before = len(self.alerts)
        for later in (0, 10_000):
            if self._restarting or self._monitor is None:
                self._monitor = Monitor(self._store, lambda alert, _: self.alerts.append(alert))
            self.goes_on = self._monitor.look(now_ms() + after_minutes * MINUTE + later)
        return [alert.kind for alert in self.alerts[before:]]


@pytest.fixture(params=["one monitor", "restarted at every look"])
def watch(request, store):
    return Watch(store, restarting=request.param != "one monitor")


def test_a_healthy_long_run_fires_none(store, night, watch, workspace):
    item = Plan(store, str(workspace)).add("Port it")
    session = night(mortal=True)
    watch(600)
    for turn in range(3):
        session.prompt().write(text=f"a = {turn}\n").run("pytest", exit_code=1, repeats=4)
        watch(10)
        build = session.begin("make world")
        watch(14)
        session.event(EventKind.WAITING)
        watch()
        session.finish(build).round(verdict="incomplete").round(verdict="incomplete")
        watch()
        session.round(item=item.id, item_text=item.text).turn_end()
        watch(600)
        assert watch.goes_on
    session.end().crash()
    watch(600)
    assert watch.alerts == []
    assert not watch.goes_on


def test_each_divergence_is_told_once_and_a_burst_together(night, watch):
    session = night().prompt().drift()
    assert watch() == ["divergence"]
    assert "Action #1 (bash) DIVERGED: drift in a.py" in watch.alerts[0].message
    session.run()
    assert watch() == []
    session.drift(text="b").drift(text="c")
    assert watch() == ["divergence"]
    assert "after 1 other divergence" in watch.alerts[1].message


def test_a_divergence_that_was_acknowledged_first_is_not_told(night, watch):
    night().prompt().drift().log.acknowledge()
    assert watch() == []


def test_a_voided_claim_is_told_once(night, watch):
    session = night().prompt().round(workspace_mutated=True)
    assert watch() == ["claim"]
    assert "voided" in watch.alerts[0].title
    session.run()
    assert watch() == []


def test_a_run_of_rejections_is_one_incident(night, watch):
    session = night().prompt()
    told = [(session.round(verdict=verdict), watch())[1] for verdict in (["incomplete"] * 4 + ["complete"]) * 2]
    assert told == [[], [], ["claim"], [], []] * 2


def test_each_wait_and_each_stall_is_told_once(night, watch):
    session = night().prompt()
    for _ in range(2):
        session.event(EventKind.WAITING)
        assert (watch(), watch(1), watch(50)) == ([], ["waiting"], [])
        session.run()
        assert (watch(14), watch(16), watch(50)) == ([], ["stall"], [])


def test_a_loop_is_one_incident_however_long(night, watch):
    session = night().prompt()
    told = [(session.run(repeats=count), watch())[1] for count in (4, 5, 6, 1, 5)]
    assert told == [[], ["loop"], [], [], ["loop"]]


def test_falling_idle_with_items_open_and_then_ending_is_one_stop(store, night, watch, workspace):
    Plan(store, str(workspace)).add("Port it")
    session = night().prompt().run().turn_end()
    assert (watch(), watch(3)) == ([], ["stopped-early"])
    session.end()
    assert watch(4) == []


def test_ending_in_mid_turn_is_told(night, watch):
    night().prompt().end()
    assert watch() == ["stopped-early"]
    assert not watch.goes_on


def test_each_death_is_told_and_recorded_once(night, watch):
    session = night(mortal=True).prompt()
    assert watch() == []
    session.crash()
    assert watch() == ["crash"]
    assert not watch.goes_on
    adopt(session.log)
    assert watch() == []
    assert len(session.log.timeline.events(EventKind.CRASHED)) == 1

    session.owner = night("other", mortal=True).end().owner
    session.log.update_info(owner=identify(session.owner.pid))
    session.event(EventKind.STARTED).prompt()
    assert watch() == []
    session.crash()
    assert watch() == ["crash"]
    session.log.summary()
    assert len(session.log.timeline.events(EventKind.CRASHED)) == 2


def test_an_end_that_is_recorded_just_after_the_host_exits_is_no_crash(store, night, watch):
    session = night(mortal=True).prompt().turn_end().crash()
    assert Monitor(store, lambda alert, _: watch.alerts.append(alert)).look(now_ms())
    session.end()
    watch()
    assert watch.alerts == []
    assert session.log.timeline.events(EventKind.CRASHED) == []


def test_last_weeks_crash_is_recorded_and_wakes_nobody(night, watch):
    session = night(mortal=True).prompt().drift().crash()
    assert watch(7 * 24 * 60) == []
    session.log.summary()
    assert len(session.log.timeline.events(EventKind.CRASHED)) == 1


def test_deleting_the_caches_repeats_nothing(store, night, watch):
    session = night().prompt().drift().run()
    assert watch(20) == ["divergence", "stall"]
    shutil.rmtree(store.summary_dir)
    shutil.rmtree(session.log.dir / "cache")
    assert watch(20) == []


def test_the_rate_limit_holds_back_one_kind_of_one_session_and_loses_nothing(night, watch, configure):
    configure("[alerts]\nmax_per_hour = 2\n")
    session = night(mortal=True).prompt()
    told = [(session.drift(text=str(number)), watch())[1] for number in range(5)]
    assert told == [["divergence"], ["divergence"], [], [], []]
    night("two").prompt().drift("b.py").turn_end().end()
    session.crash()
    assert watch() == ["divergence", "crash"]
    assert watch.goes_on
    assert watch(61) == ["divergence"]
    assert "after 2 other divergences" in watch.alerts[-1].message
    assert not watch.goes_on


def test_kinds_can_be_turned_off_and_a_summary_on(night, watch, configure):
    configure('[alerts]\non = ["crash"]\nsummary = true\n')
    session = night().prompt().drift().round().turn_end()
    assert (watch(), watch(3)) == ([], ["summary"])
    assert "1 DIVERGED" in watch.alerts[0].message
    session.end()
    assert watch(4) == []


def test_no_alert_quotes_a_file_a_command_or_a_claim(night, watch):
    session = night(mortal=True).prompt("PRIVATE").drift(text="PRIVATE").round("PRIVATE", workspace_mutated=True)
    session.run("cat > a <<< PRIVATE", repeats=5, output="PRIVATE")
    watch()
    session.event(EventKind.WAITING, "PRIVATE")
    watch(1)
    session.crash()
    watch()
    assert [alert.kind for alert in watch.alerts] == ["divergence", "claim", "loop", "waiting", "crash"]
    assert "PRIVATE" not in repr(watch.alerts)


def test_a_nearly_full_store_is_told_once_until_it_recovers(night, watch, configure):
    night()
    assert watch() == []
    for minutes in (10, 100):
        configure("[store]\nmin_free_mb = 1e9\n")
        assert (watch(minutes), watch(minutes + 10)) == (["store"], [])
        configure("")
        assert watch(minutes + 20) == []


def test_a_full_quota_is_told_only_if_gc_cannot_make_room(store, night, watch, configure, workspace):
    configure("[store]\nquota_mb = 0.11\n")
    elsewhere = night(folder=workspace.with_name("elsewhere")).log.workspace
    fingerprint_cache.save(store.workspace_dir(elsewhere) / "fingerprints", [])  # Its first look is over.
    junk = random.Random(1).randbytes(110_000)
    store.contents(str(workspace)).put(junk, content_hash(junk))
    os.utime(store.contents(str(workspace)).path(content_hash(junk)), (0, 0))  # A live session may need a new one.
    assert usage(store).is_nearly_full
    assert watch() == []
    configure("")
    night("needs it").write("big.txt", junk.hex())
    configure("[store]\nquota_mb = 0.11\n")
    assert watch(10) == ["store"]


def test_a_slip_in_the_settings_or_a_damaged_session_silences_nothing(store, night, configure):
    configure("[alerts]\nstall_after = 60\n")
    watch = Watch(store, restarting=False)
    broken = night("broken").prompt()
    night().prompt()
    assert watch() == []
    broken.drift()
    configure("[alerts\n")
    (broken.log.dir / "session.json").write_text("{")
    watch(2)
    assert ("one", "stall") in [(alert.session, alert.kind) for alert in watch.alerts]


def test_a_full_disk_neither_silences_nor_repeats(store, night, monkeypatch):
    def no_space(*_, **__):
        raise OSError(28, "No space left on device")

    night(mortal=True).prompt().crash()
    monkeypatch.setattr(durable, "write_file", no_space)
    monkeypatch.setattr(durable, "append_line", no_space)
    watch = Watch(store, restarting=False)
    assert (watch(), watch()) == (["crash"], [])
