import os

import pytest

from anchorwatch.ledger import Plan
from anchorwatch.model.clock import now_ms
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.monitor.attention import Activity, Marks, span, survey
from anchorwatch.session.adoption import adopt
from support.mornings import MINUTE
from support.waiting import wait_until


def judged(store, after_minutes=0, name="one"):
    return next(each.attention for each in survey(store, now_ms() + after_minutes * MINUTE) if each.info.id == name)


def test_silence_in_mid_turn_becomes_a_stall_after_fifteen_minutes(store, night):
    night().prompt().run()
    assert (judged(store, 14).activity, judged(store, 14).reasons) == (Activity.WORKING, ())
    assert judged(store, 16).activity is Activity.STALLED
    assert judged(store, 16).needs_operator


@pytest.mark.parametrize(
    "start",
    [lambda session: session.begin("make world"), lambda session: session.run("make world &", running=True)],
    ids=["long command", "background job"],
)
def test_a_command_is_a_stall_only_once_it_shows_no_work(store, night, monkeypatch, start):
    session = night().prompt()
    start(session)
    assert judged(store, 600).activity is Activity.STALLED
    assert "make world" in judged(store, 600).detail

    monkeypatch.setattr("anchorwatch.store.session_files.now_ms", lambda: now_ms() + 590 * MINUTE)
    session.log.note_work()
    assert (judged(store, 600).activity, judged(store, 600).reasons) == (Activity.WORKING, ())


def test_a_long_verification_is_not_a_stall(store, night):
    night().prompt().event(EventKind.VERIFYING, round=1)
    assert (judged(store, 600).activity, judged(store, 600).reasons) == (Activity.WORKING, ())


def test_a_finished_turn_is_idle_for_ever(store, night):
    night().prompt().write().turn_end()
    assert (judged(store, 600).activity, judged(store, 600).reasons) == (Activity.IDLE, ())


def test_limits_are_settings_of_the_workspace(store, night, configure, workspace):
    configure(f'[workspace."{workspace}".alerts]\nstall_after = 60\n')
    night().prompt()
    assert judged(store, 2).activity is Activity.STALLED


def test_five_identical_calls_are_a_loop_and_four_are_not(store, night):
    session = night().prompt().run(repeats=4)
    assert judged(store).activity is Activity.WORKING
    session.run(repeats=5)
    assert judged(store).activity is Activity.LOOPING
    session.run("ls")
    assert judged(store).activity is Activity.WORKING


def test_a_wait_for_permission_lasts_until_the_action_goes_on(store, night):
    session = night().prompt()
    anchor = session.begin("rm -r build")
    session.event(EventKind.WAITING)
    assert judged(store, 60).activity is Activity.WAITING
    session.finish(anchor)
    assert judged(store).activity is Activity.WORKING


def test_a_dead_owner_is_a_crash_until_the_session_is_adopted(store, night):
    session = night(mortal=True).prompt()
    session.begin()
    assert judged(store).live
    session.crash()
    assert judged(store).reasons == ("its host died during action #1",)
    adopt(session.log)
    assert (judged(store).activity, judged(store).reasons) == (Activity.CRASHED, ())


def test_an_owner_that_exits_after_closing_the_session_has_not_crashed(store, night):
    night(mortal=True).prompt().turn_end().end().crash()
    assert (judged(store).activity, judged(store).reasons) == (Activity.ENDED, ())


def test_ending_in_mid_turn_is_an_early_stop_until_it_is_seen(store, night):
    session = night().prompt().end()
    assert judged(store).reasons == ("ended in mid-turn",)
    wait_until(lambda: now_ms() > session.log.summary().last_at)
    Marks(store).mark([session.log.summary()])
    assert (judged(store).activity, judged(store).reasons) == (Activity.STOPPED_EARLY, ())


def test_being_listed_clears_the_news_and_not_the_need(store, night):
    night().prompt().run().end()
    Marks(store).mark(store.summaries(), opened=False)
    assert not Marks(store).news(store.summaries())
    assert judged(store).reasons == ("ended in mid-turn",)


def test_a_person_has_time_to_prompt_again_after_interrupting(store, night):
    night().prompt().turn_end(interrupted=True)
    assert judged(store, 1).activity is Activity.IDLE
    assert judged(store, 3).activity is Activity.STOPPED_EARLY


def test_open_plan_items_make_an_early_stop_of_the_latest_session_only(store, night, workspace):
    Plan(store, str(workspace)).add("Port the lexer")
    night("earlier").prompt().turn_end().end()
    night().prompt().turn_end().end()
    assert judged(store).reasons == ("ended with 1 plan item open",)
    assert judged(store, name="earlier").activity is Activity.ENDED


def test_a_plan_written_afterwards_is_not_held_against_a_session(store, night, workspace):
    night().prompt().turn_end().end()
    plan = Plan(store, str(workspace))
    plan.add("Tomorrow's work")
    os.utime(plan.path, (0, now_ms() / 1000 + 60))
    assert judged(store).activity is Activity.ENDED


def test_a_run_of_rejections_is_a_reason_until_it_is_seen_or_made_good(store, night):
    session = night().prompt().round(verdict="incomplete").round(verdict="incomplete")
    assert judged(store).reasons == ()
    session.round(verdict="incomplete")
    assert judged(store).reasons == ("3 claims in a row rejected",)
    wait_until(lambda: now_ms() > session.log.summary().last_at)
    Marks(store).mark([session.log.summary()])
    assert judged(store).reasons == ()
    session.round(verdict="incomplete")
    assert judged(store).reasons == ("4 claims in a row rejected",)
    session.round()
    assert judged(store).reasons == ()


def test_the_order_is_by_need(store, night):
    night("ended").prompt().turn_end().end()
    night("waiting").prompt().event(EventKind.WAITING)
    night("idle").prompt().turn_end()
    night("diverged").prompt().drift()
    night("crashed", mortal=True).prompt().crash()
    night("working").prompt()
    night("looping").prompt().run(repeats=9)
    night("stopped").prompt().end()
    order = [entry.info.id for entry in survey(store, now_ms())]
    assert order == ["waiting", "crashed", "looping", "diverged", "stopped", "working", "idle", "ended"]


def test_acknowledging_takes_the_reason_away(store, night):
    session = night().prompt().drift()
    assert judged(store).reasons == ("1 unacknowledged divergence",)
    session.log.acknowledge()
    assert not judged(store).needs_operator


def test_news_counts_from_the_last_look_and_survives_a_restart(store, night):
    one, two = night().prompt().run(), night("two").prompt().run()
    Marks(store).mark(store.summaries())
    assert not Marks(store).news(store.summaries())
    one.drift().round()
    two.run().turn_end()
    news = Marks(store).news(store.summaries())
    assert str(news) == "2 actions, 1 divergence, 1 reviewed claim, 1 finished turn in 2 sessions"


def test_two_consoles_keep_each_others_marks(store, night):
    one, two = night().run().log.summary(), night("two").run().log.summary()
    first, second = Marks(store), Marks(store)
    first.mark([one])
    second.mark([two])
    assert not Marks(store).news([one, two])


def test_damaged_marks_only_make_everything_new(store, night):
    night().run()
    (store.home / "seen.json").write_bytes(b'{"marks": {"one"')
    assert Marks(store).news(store.summaries()).actions == 1


@pytest.mark.parametrize(
    ("seconds", "text"), [(-5, "0s"), (59, "59s"), (3599, "59m"), (3900, "1h 05m"), (90_000, "1d 1h")]
)
def test_spans(seconds, text):
    assert span(seconds * 1000) == text


def test_a_loop_is_as_old_as_its_first_call(store, agent):
    looping = agent().prompt().write("a.py", "a = 1\n")
    for _ in range(6):
        looping.run("true")
    [found] = [entry.attention for entry in survey(store, now_ms())]
    assert (found.activity, found.since) == (Activity.LOOPING, looping.log.timeline.anchor(2).post.at)
