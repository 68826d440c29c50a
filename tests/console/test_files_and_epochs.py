from anchorwatch.model.session_info import EpochSettings
from anchorwatch.session.epochs import Reply, open_first_epoch, record_reply
from support.driving import console

TALL = (160, 60)


async def test_a_files_history_names_each_action_its_diff_and_the_round_that_covers_it(store, agent):
    agent.write("kept.py", "k = 1\n").write("a.py", "a = 1\n").claim("It works.")
    agent.edit("a.py", "1", "2").run("echo 'a = 1' > a.py").edit("a.py", "1", "3")
    async with console(store, "night", size=TALL) as operator:
        await operator.press("3")
        await operator.is_on("a.py")
        assert "~ changed since" in operator.cursor
        assert any("kept.py" in line and "☆ reviewed" in line for line in operator.lines)
        await operator.press("H")
        await operator.sees("modified, by #5 edit", "modified, by #4 bash", "created, by #2 write", "+ a = 3")
        for action, is_covered in (("#4", False), ("#2", True)):  # #4 only brought the same bytes back.
            await operator.press("/", *("bash" if action == "#4" else "write"), "enter")
            await operator.is_on(action)
            assert ("covered by round 1" in operator.text) == is_covered
        await operator.press("o")
        await operator.is_on("#2 ✓ write a.py")


async def test_a_boundary_is_in_the_stream_and_its_handoff_is_shown_as_sent(store, agent):
    agent.write("a.py", "a = 1\n").claim("It works.").compact("Strings are [b]next[/b].").run("true")
    async with console(store, "night", size=TALL) as operator:
        await operator.sees("║ Epoch 2 begins")
        assert "epoch 2" in operator.lines[1]
        await operator.press("k")
        await operator.is_on("Epoch 2 begins")
        await operator.press("o")
        await operator.is_on("epoch 2")
        await operator.sees("☆ reviewed", "■", "Strings are [b]next[/b].")
        await operator.press("y")
        assert agent.handoff.strip() in operator.app.clipboard
        assert "nothing verified" not in operator.text


async def test_epochs_in_a_row_with_nothing_verified_are_flagged(store, agent):
    agent.compact().compact()
    async with console(store, "night") as operator:
        await operator.sees("epoch 3")
        await operator.rests()
        assert "nothing newly verified" not in operator.text
        agent.compact()
        await operator.sees("3 epochs in a row with nothing newly verified")
        await operator.press("4")
        await operator.sees("! nothing verified")


async def test_the_header_shows_the_gate_and_the_arms_stand_side_by_side(store, start):
    for name, reasoning in (("with", True), ("night", False)):
        agent = start(name, epoch=EpochSettings(mode="reanchor", tail_reasoning=reasoning))
        open_first_epoch(agent.log, "reanchor")
        agent.compact(tail=[])
    async with console(store, "night", size=TALL) as operator:
        await operator.sees("epoch 2, 2 tools")
        record_reply(agent.log, Reply(gated=True, first_call="bash"))
        agent.run("true")
        await operator.sees("epoch 2, all tools")
        await operator.press("4")
        await operator.is_on("epoch 1")
        await operator.press("G")
        await operator.sees("later epochs", "unproven")
        assert any("reanchor-reasoning" in line and line.count("reanchor") == 2 for line in operator.lines)
