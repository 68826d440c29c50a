import pytest

from anchorwatch.history.lost_work import lost_work, to_restore
from anchorwatch.model.actions import Action
from anchorwatch.session import adoption
from anchorwatch.workspace.processes import identify
from anchorwatch_app.console.widgets.printer import as_plain_text
from support.driving import console


@pytest.fixture
def crashed(agent):
    """Killed in mid-edit, with two processes left, and two files tampered with since."""
    agent.write("kept.py", "kept = 1\n").write("mended.py", "mended = 1\n").write("rank.py", "rank = 1\n")
    agent.leave_running("sleep 601").leave_running("sleep 602")
    agent.begin(Action.edit("rank.py", b"1", b"2"))
    agent.put("rank.py", "rank = 2\n")
    agent.crash()
    agent.put("kept.py", "kept = 0\n")
    agent.put("mended.py", "mended = 0\n")
    return agent


def is_running(process):
    return identify(process.pid) is not None


async def test_the_whole_story_by_keys(store, crashed, start):
    resumed = []
    async with console(store, size=(120, 70), resume=lambda log: resumed.append(start(log.id))) as operator:
        await operator.sees("† crashed", "dirty", "c adopt")
        await operator.press("c")
        await operator.sees("#6 edit rank.py", "✓ landed", "- mended = 1", "+ mended = 0", "sleep 602", "The brief")
        await operator.press("down", "space", "down", "down", "space")
        await operator.until(
            lambda: "Processes that the operator stopped" in as_plain_text(operator.app.screen.body.page)
        )
        await operator.rests()
        shown = as_plain_text(operator.app.screen.body.page).partition("as the agent will get it\n")[2]
        await operator.push("resume")
        await operator.sees("Adopted, restored 1 file, stopped 1 process.", "● working")
        await operator.press("enter")
        await operator.sees("† crashed", "↺ Restored", "■ Stopped", "▸ Adopted")
    assert [crashed.text(name) for name in ("kept.py", "mended.py", "rank.py")] == [
        "kept = 0\n",
        "mended = 1\n",
        "rank = 2\n",
    ]
    assert [is_running(each) for each in crashed.left] == [True, False]
    assert resumed[0].started.brief.strip() == shown
    assert "Restored by the operator" in shown


async def test_enter_alone_cancels_whatever_was_chosen(store, crashed):
    async with console(store, "night") as operator:
        await operator.sees("c adopt and resume")
        await operator.press("c")
        await operator.sees("● keep", "● leave")
        await operator.press("space", "down", "down", "space")
        await operator.sees("● restore", "● stop")
        await operator.press("enter")
        await operator.no_longer_sees("Adopt session")
    assert crashed.text("kept.py") == "kept = 0\n"
    assert all(map(is_running, crashed.left))
    assert adoption.session_state(crashed.log) == "dirty"


async def test_a_session_with_no_way_to_launch_can_only_be_adopted(store, crashed):
    async with console(store, "night") as operator:
        await operator.sees("c adopt")
        await operator.press("c")
        await operator.sees("recorded no command")
        await operator.rests()
        assert operator.app.screen.buttons["resume"].disabled
        await operator.push("adopt")
        await operator.sees("Adopted. The next session")
    assert adoption.is_adopted(crashed.log)
    assert crashed.text("mended.py") == "mended = 0\n"


async def test_nothing_is_restored_or_stopped_if_the_session_came_back_meanwhile(store, crashed, start):
    async with console(store, "night") as operator:
        await operator.sees("c adopt")
        await operator.press("c")
        await operator.sees("● keep")
        await operator.press("space", "down", "down", "space")
        await operator.rests()
        start()
        await operator.push("adopt")
        await operator.sees("is live")
    assert crashed.text("kept.py") == "kept = 0\n"
    assert all(map(is_running, crashed.left))


async def test_a_live_session_offers_no_adoption(store, agent):
    async with console(store, "night") as operator:
        await operator.sees("working")
        await operator.press("c")
        await operator.rests()
        assert "dopt" not in operator.text


async def test_a_restore_is_previewed_and_can_be_undone_from_its_own_row(store, git, agent):
    agent.write("notes.md", "an hour of work\n").run("git clean -fdq")
    async with console(store, "night") as operator:
        await operator.press("e")
        await operator.is_on("→ notes.md")
        await operator.press("r")
        await operator.sees("recreate  notes.md", "+ an hour of work")
        await operator.press("enter")
        await operator.no_longer_sees("recreate")
        assert not (agent.workspace / "notes.md").exists()
        await operator.press("r")
        await operator.push("restore")
        await operator.sees("Restored 1 file.")
        assert agent.text("notes.md") == "an hour of work\n"
        await operator.press("G")
        await operator.is_on("↺ Restored")
        await operator.press("r")
        await operator.sees("before restore 1", "delete")
        await operator.push("restore")
        await operator.until(lambda: not (agent.workspace / "notes.md").exists())


async def test_a_restore_can_take_in_every_file_changed_since(store, agent):
    agent.write("a.py", "a = 1\n").write("a.py", "a = 2\n").write("b.py", "b = 1\n")
    async with console(store, "night") as operator:
        await operator.is_on("#3")
        await operator.press("k", "r")
        await operator.sees("Put 1 file back")
        await operator.press("space")
        await operator.sees("Put 2 files back")
        await operator.push("restore")
        await operator.sees("Restored 2 files.")
    assert (agent.text("a.py"), (agent.workspace / "b.py").exists()) == ("a = 1\n", False)


async def test_an_unrecorded_change_is_overwritten_only_by_force(store, agent):
    agent.write("a.py", "a = 1\n").claim("It works.").write("a.py", "a = 2\n").end()
    agent.put("a.py", "a person's edit\n")
    async with console(store, "night") as operator:
        await operator.sees("☆ 1 reviewed")
        await operator.press("R")
        await operator.sees("verified round 1", "changed since it was last recorded", "Restore anyway")
        assert not operator.app.screen.buttons["restore"].display
        await operator.push("force")
        await operator.sees("Restored 1 file.")
    assert agent.text("a.py") == "a = 1\n"


async def test_read_only_offers_and_does_none_of_it(store, agent):
    agent.write("b.py", "b = 1\n").claim("It works.").write("a.py", "a = 1\n", lands="a = 2\n").turn_end(
        "Done."
    ).crash()
    before = agent.log.summary().rows
    async with console(store, read_only=True, size=(160, 48)) as operator:
        for keys in ([], ["enter"], ["2"], ["3"]):
            await operator.press(*keys)
            await operator.rests()
            await operator.press(*"caArRvx")
            await operator.rests()
            assert not operator.app.screen.is_modal
            assert not {"adopt", "ack", "restore", "verify"} & {*operator.lines[-1].split()}
        await operator.sees("read-only")
        await operator.press("?")
        await operator.sees("Next divergence")
        assert "Restore files" not in operator.text
    assert agent.log.summary().rows == before
    assert not (store.home / "seen.json").exists()


async def test_lost_work_is_named_in_the_banner_and_one_key_brings_it_back(store, agent):
    agent.put("todo.txt", "ring the bank\nask about the terms\n")
    agent.run("rm todo.txt").write("a.py", "a = 1\n")
    async with console(store, agent.session, size=(80, 24)) as operator:
        await operator.sees("#1 lost 2 lines of your work, in 1 file", "b bring back")
        await operator.press("b")
        await operator.sees("recreate", "todo.txt")
        await operator.push("restore")
        await operator.until(lambda: agent.log.summary() and not to_restore(lost_work(agent.log)))
    assert agent.text("todo.txt") == "ring the bank\nask about the terms\n"


async def test_lost_work_can_be_brought_back_after_it_was_acknowledged(store, agent):
    agent.put("todo.txt", "ring the bank\nask about the terms\n").run("rm todo.txt")
    async with console(store, agent.session) as operator:
        await operator.sees("#1 lost 2 lines", "PANIC on")
        await operator.press("e")
        await operator.is_on("rm todo.txt")
        await operator.press("a")
        await operator.no_longer_sees("#1 lost 2 lines")
        await operator.press("b")
        await operator.sees("recreate", "todo.txt")
