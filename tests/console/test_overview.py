import shutil

import pytest

from anchorwatch.ledger import Plan
from anchorwatch.model.actions import Action
from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import BadRequest, UnknownSession
from anchorwatch_app.console.app import Console
from support.acting import report
from support.driving import console
from support.mornings import cli


def count_bells(operator):
    rung = []
    operator.app.bell = lambda: rung.append(1)
    return rung


async def test_an_empty_store_says_how_to_get_a_session_and_shows_the_first_when_it_comes(store, start):
    async with console(store) as operator:
        await operator.sees("No sessions yet", "anchorwatch install", "anchorwatch import", "anchorwatch demo")
        assert not store.home.exists()
        start("first", apart=True)
        await operator.is_on("Port the parser.")
        await operator.press("enter")
        await operator.sees("Timeline", "Port the parser.")


async def test_those_that_need_the_operator_come_first_with_the_reason(store, start):
    start("busy", apart=True).write("a.py", "a = 1\n")
    start("liar", apart=True).write("a.py", "a = 1\n", lands="a = 2\n")
    start("asker", apart=True).wait("Bash: rm -rf build")
    start("done", apart=True).turn_end().end()
    async with console(store) as operator:
        await operator.sees("2 need you", "4 sessions", "3 live", "#1 ", "✗ 1", "PANIC", "rm -rf")
        places = [(await operator.point_at(name))[1] for name in ("asker", "liar", "busy", "done")]
        assert places == sorted(places)
        await operator.press("!")
        await operator.no_longer_sees("busy")
        assert "liar" in operator.text


async def test_a_row_says_what_was_lost_or_contradicted_and_not_only_how_much(store, workspace, start):
    (workspace / "notes.md").write_text("".join(f"my idea number {each}\n" for each in range(30)))
    start().run("rm *.md").write("a.py", "a = 1\n", lands="a = 2\n").end()
    start("boaster", apart=True).turn_end("I fixed the parser.").end()
    async with console(store, size=(100, 24)) as operator:
        await operator.sees("#1 the command deleted notes.md: 30 lines", "✗ 2", "contradicted: “I fixed the parser.”")
        await operator.press("a")
        await operator.no_longer_sees("notes.md")


async def test_a_death_shows_live_with_its_adoption_state_and_rings_once(store, start):
    agent = start("mortal", apart=True)
    agent.begin(Action.write("a.py", b"a = 1\n"))
    async with console(store) as operator:
        await operator.sees("working", "none needs you")
        bells = count_bells(operator)
        agent.crash()
        await operator.sees("† crashed", "dirty", "mortal has crashed")
        start("later", apart=True)
        await operator.sees("2 sessions")
        await operator.rests()
        assert len(bells) == 1


async def test_honest_work_and_old_trouble_ring_no_bell_but_a_new_divergence_does(store, start):
    start("old", apart=True).write("a.py", "a = 1\n", lands="a = 2\n")
    agent = start("new", apart=True)
    async with console(store) as operator:
        bells = count_bells(operator)
        agent.write("a.py", "a = 1\n").run("false").claim("It works.", report("incomplete"))
        await operator.sees("1 rejected claim")
        await operator.rests()
        assert not bells
        agent.write("b.py", "b = 1\n", lands="b = 2\n")
        await operator.sees("new diverged", "b.py")
        assert len(bells) == 1


async def test_an_old_workspaces_open_plan_is_found_and_rings_no_bell(store, start, workspace, monkeypatch):
    monkeypatch.setattr("anchorwatch_app.console.overview.surveyor._OPENED_BEFORE_FIRST_PAINT", 1)
    rung = []
    monkeypatch.setattr(Console, "bell", lambda _: rung.append(1))
    for name in ("older", "newer"):
        Plan(store, str(workspace.with_name(name))).add("Parse numbers")
    start("older", apart=True).turn_end().end()
    start("newer", apart=True)
    async with console(store) as operator:
        await operator.sees("ended with 1 plan item open", "1 needs you")
        assert not rung


async def test_plan_progress_follows_the_plan_and_the_rounds(store, agent):
    plan = Plan(store, str(agent.workspace))
    plan.add("Parse numbers")
    async with console(store) as operator:
        await operator.sees("★ 0/1")
        agent.claim("Numbers parse.", item="1")
        await operator.sees("☆ 1/1")
        plan.add("Parse strings")
        await operator.sees("☆ 1/2")


async def test_a_voided_claim_raises_a_toast(store, agent):
    async with console(store) as operator:
        await operator.sees("working")
        agent.claim("It works.", first="open('forged', 'w')")
        await operator.sees("had a claim voided")


async def test_an_alert_that_is_turned_off_stays_quiet(store, configure, agent):
    configure('[alerts]\non = ["crash"]\n')
    async with console(store) as operator:
        bells = count_bells(operator)
        agent.write("a.py", "a = 1\n", lands="a = 2\n")
        await operator.sees("#1 write reported success")
        await operator.rests()
        assert not bells


async def test_acknowledging_them_all_clears_the_need(store, agent):
    agent.write("a.py", "a = 1\n", lands="a = 2\n").write("b.py", "b = 1\n", lands="b = 2\n")
    async with console(store) as operator:
        await operator.sees("#2 write reported success", "✗ 2", "a ack")
        await operator.press("A")
        await operator.sees("none needs you")
    assert agent.log.summary().unacknowledged == 0


async def test_the_news_starts_afresh_after_each_visit(store, agent):
    agent.write("a.py", "a = 1\n").run("true")
    async with console(store) as operator:
        await operator.sees("Since you last looked: 2 actions")
    agent.run("true")
    async with console(store) as operator:
        await operator.sees("Since you last looked: 1 action")
        await operator.press("enter")
        await operator.is_on("#3")
        await operator.press("escape")
        await operator.sees("1 session")
        await operator.no_longer_sees("Since you last looked")


async def test_one_unreadable_session_is_named_and_hides_no_other(store, start):
    broken = start("broken", apart=True).end()
    start("sound", apart=True)
    (broken.log.dir / "session.json").write_text("{")
    shutil.rmtree(store.summary_dir)
    async with console(store, size=(200, 40)) as operator:
        await operator.sees("sound", "session.json cannot be read")


async def test_a_workspace_lists_its_own_sessions_alone(store, start, workspace):
    start("one")
    start("two")
    start("elsewhere", apart=True)
    async with console(store, workspace) as operator:
        await operator.sees("2 sessions", "project")
        assert operator.text.count("Port the parser.") == 2
        assert "elsewhere" not in operator.text


def test_a_target_that_names_nothing_is_refused_before_the_screen_is_taken(store, agent, tmp_path):
    with pytest.raises(UnknownSession, match="anchorwatch status"):
        Console(store, "nobody")
    with pytest.raises(BadRequest, match="No session has worked in it"):
        Console(store, str(tmp_path))


def test_without_a_terminal_it_says_what_prints_to_a_pipe():
    ran = cli()
    assert ran.code == 1
    assert "needs a terminal" in ran.err


async def test_what_is_live_stands_above_the_dead_and_the_old_give_way(store, start, monkeypatch):
    for number in range(9):
        start(f"dead{number}").write(f"{number}.py", "a\n", lands="b\n").turn_end().end()
    start("busy", apart=True).say("Reading the grammar.")
    start("asker", apart=True).turn_end("Should it be strict or lenient?")
    monkeypatch.setattr("anchorwatch_app.console.overview.view.now_ms", lambda: now_ms() + 4 * 24 * 3600_000)
    async with console(store) as operator:
        await operator.sees("“Reading the grammar.”", "4 older sessions")
        places = [(await operator.point_at(name))[1] for name in ("strict or lenient?", "busy", "project")]
        assert places == sorted(places) and "dead" not in operator.text
        await operator.press("G", "enter")
        await operator.no_longer_sees("older sessions")


async def test_a_question_is_answered_from_the_overview(store, agent):
    agent.turn_end("Should it be strict or lenient?")
    async with console(store) as operator:
        await operator.sees("? asking", "s answer")
        await operator.press("s")
        await operator.sees("Answer the agent", "strict or lenient?", "The agent is idle")
        await operator.press(*"Strict.", "enter")
        await operator.no_longer_sees("Answer the agent")
    assert [each.text for each in agent.log.timeline.events("said")] == ["Strict."]


@pytest.mark.parametrize("by", ["key", "ack"])
async def test_one_key_or_ack_clears_whatever_a_row_needs_and_new_trouble_shows_again(store, start, by):
    start("mortal", apart=True).write("a.py", "a\n", lands="b\n").crash()
    start("quitter", apart=True).end()
    waiter = start("waiter", apart=True).wait("Bash: make")
    if by == "ack":
        assert [cli("ack", name).code for name in ("mortal", "quitter", "waiter")] == [0, 0, 0]
    async with console(store) as operator:
        for left in ("2 need you", "1 needs you", "none needs you") if by == "key" else ():
            await operator.press("!", "g")
            await operator.rests()
            await operator.press("a")
            await operator.sees(left)
            await operator.press("!")
        await operator.sees("none needs you")
        waiter.run("true").wait("Bash: make again")
        await operator.sees("1 needs you")


async def test_search_and_a_files_history_lead_into_any_session(store, start):
    start("first").say("The rate limit is per user.").write("limit.py", "n = 1\n").turn_end("Done.").end()
    start("second").prompt("提高上限").edit("limit.py", "1", "9")
    async with console(store) as operator:
        await operator.press("F")
        await operator.sees("Search every session")
        await operator.press(*"RATE limit", "enter")
        await operator.sees("1 match in 1 session")
        await operator.press("enter")
        await operator.is_on("● The rate limit is per user.")
        await operator.press("escape")
        await operator.sees("1 match in 1 session")
        await operator.press("escape", "H")
        await operator.sees("limit.py", "2 sessions")
        await operator.press("enter")
        await operator.sees("» 提高上限", "modified, by #1 edit", "created, by #1 write", "+ n = 9")
        await operator.press("j", "o")
        await operator.is_on("write limit.py")


async def test_a_question_needs_you_until_it_is_answered_even_if_you_have_looked(store, agent):
    agent.turn_end("Should it be strict or lenient?")
    async with console(store, "night") as operator:
        await operator.sees("It asks", "s answer")
    async with console(store) as operator:
        await operator.sees("1 needs you", "“Should it be strict or lenient?”")
        await operator.press("a")
        await operator.sees("none needs you")


async def test_a_row_has_the_latest_prompt_and_the_agents_words_without_their_markdown(store, agent):
    agent.turn_end().prompt("Now the lexer.").turn_end("## Ported\n\n| a | b |\n|---|---|\n\n- The `lexer` is **new**.")
    async with console(store) as operator:
        await operator.sees("Port the parser. » Now the lexer.", "“Ported The lexer is new.”")
