import shutil

from anchorwatch.history.review.notes import Comment, put_comment, read_notes
from support.acting import report
from support.driving import console
from support.trees import LINES


async def test_from_a_file_to_a_line_to_its_action_and_out_again(store, workspace, start):
    (workspace / "a.py").write_text(LINES)
    agent = start().write("kept.py", "k = 1\n").edit("a.py", "line 5\n", "five\n").claim("Done.").turn_end()
    agent.prompt("Now the twenties.").edit("a.py", "line 20\n", "twenty\n").edit("a.py", "line 29\n", "last\n")
    agent.write("new.py", "n = 1\n").write(".env", "KEY=hunter2\n").turn_end()
    async with console(store, "night", size=(100, 40)) as operator:
        await operator.sees("Changed    4 files, 3 not verified", "3 Read what is not verified")
        await operator.press("5")
        await operator.sees("3 files +5 -3", "~ changed since", "☆ reviewed", "? unverified", "not shown", "+ five")
        await operator.press("enter")
        await operator.sees("Removed by #2", "Port the parser.")
        await operator.press("/", *"twenty", "enter")
        await operator.sees("Written by #3", "Now the twenties.")
        await operator.press("o")
        await operator.is_on("#3")
        await operator.press("u")
        await operator.sees("Take action #3 out of 1 file")
        await operator.push("undo")
        await operator.sees("Took action #3 out")
    assert agent.text("a.py") == LINES.replace("line 5\n", "five\n").replace("line 29\n", "last\n")


async def test_a_claim_and_its_round_are_one_row_and_output_is_not_wrapped(store, configure, agent):
    configure("""[verifier]\nchecks = ["seq -f '%0300g' 40; false"]""")
    agent.write("a.py", "a\n").claim("It parses.", report()).write("b.py", "b\n").claim("It still parses.", report())
    async with console(store, "night", size=(150, 50)) as operator:
        await operator.sees("Round 2: It still parses.", "earlier lines")
        assert "· claim" not in operator.text and operator.text.count("│ 0000") == 12
        for above in ("b.py", "Round 1: It parses.", "a.py"):
            await operator.press("k")
            await operator.is_on(above)


async def test_a_review_from_damaged_records_says_so(store, start):
    agent = start().write("a.txt", "a\n").write("b.txt", "b\n")
    agent.end()
    next(agent.log.dir.glob("anchors/00001*/post.json")).write_text("{")
    shutil.rmtree(agent.log.dir / "cache")
    async with console(store, "night", size=(200, 40)) as operator:
        await operator.sees("b.txt")
        await operator.press("5")
        await operator.sees("1 damaged record, so some changes may be missing", "+ b")


async def test_a_review_with_a_gap_says_so(store, configure, start):
    agent = start().write("a.txt", "a\n")
    configure("enabled = false\n")
    agent.write("a.txt", "unseen\n")
    configure("")
    agent.run("true").end()
    async with console(store, "night", size=(200, 40)) as operator:
        await operator.sees("a.txt")
        await operator.press("5")
        await operator.sees("Not everything was seen during #2")


async def test_a_read_mark_lasts_until_the_file_changes(store, agent):
    agent.write("a.py", "a = 1\n").write("b.py", "b = 1\n")
    async with console(store, "night") as operator:
        await operator.press("3")
        await operator.is_on("a.py")
        await operator.press("m")
        await operator.sees("✓ A a.py", "1 read")
    agent.edit("b.py", "1", "2")
    async with console(store, "night") as operator:
        await operator.press("5")
        await operator.sees("✓ A a.py")
        agent.edit("a.py", "1", "2")
        await operator.sees("~ A a.py", "changed since you marked it")
        assert "1 read" not in operator.text


async def test_one_hunk_is_taken_out_and_the_comments_go_as_one_message(store, workspace, start):
    (workspace / "a.py").write_text(LINES)
    agent = start().write("a.py", LINES.replace("line 5\n", "five\n").replace("line 20\n", "twenty\n"))
    async with console(store, "night") as operator:
        await operator.press("3")
        await operator.is_on("a.py")
        await operator.press("enter")
        await operator.is_on("- line 5")
        await operator.press("u")
        await operator.sees("Take one hunk out of 1 file")
        await operator.push("undo")
        await operator.no_longer_sees("five")
        assert agent.text("a.py") == LINES.replace("line 20\n", "twenty\n")
        for line, comment in (("twenty", "用数字"), ("line 20", "Why?")):
            await operator.press("/", *line, "enter")
            await operator.is_on(line)
            await operator.press("i")
            await operator.sees("Comment on line")
            await operator.press(*comment, "enter")
            await operator.sees(f"╰ {comment}")
        await operator.press("U")
        await operator.sees("2 comments, as one message", "at its next step")
        await operator.push("send")
        await operator.no_longer_sees("用数字")
    [said] = agent.log.timeline.events("said")
    number = LINES.splitlines().index("line 20") + 1
    assert f"a.py:{number}\n> twenty\n用数字" in said.text and f"removed line {number}\n> line 20\nWhy?" in said.text


async def test_comments_on_a_session_that_is_over_carry_it_on_and_stay_if_that_fails(store, start):
    agent = start(launch={"command": ["true"]}).write("a.py", "a = 1\n").turn_end().end()
    put_comment(agent.log, Comment("a.py", 1, "a = 1", "Name it better."))
    async with console(store, "night") as operator:
        await operator.press("3")
        await operator.sees("1 comment")
        await operator.press("U")
        await operator.sees("The session is over")
        await operator.push("send")
        await operator.sees("this terminal cannot be")
        await operator.rests()
    assert len(read_notes(agent.log).comments) == 1


async def test_a_comment_is_sent_with_the_number_that_its_line_has_by_then(store, agent):
    agent.write("a.py", "a = 1\nb = 2\n")
    put_comment(agent.log, Comment("a.py", 2, "b = 2", "Name it better."))
    agent.write("a.py", "import os\n\na = 1\nb = 2\n")
    async with console(store, "night") as operator:
        await operator.press("3")
        await operator.sees("1 comment")
        await operator.press("U")
        await operator.push("send")
        await operator.no_longer_sees("as one message")
    [said] = agent.log.timeline.events("said")
    assert "a.py:4\n> b = 2" in said.text


async def test_a_long_line_is_folded_and_a_hunk_taken_out_is_no_outside_change(store, agent):
    agent.write("a.py", f"# {'很长的注释' * 12}END\n")
    async with console(store, "night") as operator:
        await operator.press("3")
        await operator.is_on("a.py")
        await operator.press("enter")
        await operator.is_on("END")
        await operator.press("u")
        await operator.push("undo")
        await operator.sees("no net change")
        await operator.press("H")
        await operator.sees("deleted, by a restore")


async def test_a_dialog_is_as_tall_as_what_it_holds_and_keeps_its_buttons_on_screen(store, agent):
    def height():
        edges = [y for y, line in enumerate(operator.lines) if "╭" in line or "╰" in line]
        return edges[-1] - edges[0] + 1

    agent.write("a.py", LINES)
    async with console(store) as operator:
        await operator.press("F")
        await operator.sees("Cancel", "In the prompts", "Text to find")
        await operator.rests()
        assert height() == 7
    async with console(store, "night") as operator:
        await operator.is_on("a.py")
        await operator.press("r")
        await operator.sees("line 5", "Cancel")
        await operator.until(lambda: height() == 24)


async def test_a_match_is_shown_without_markdowns_marks_unless_they_are_sought(store, agent):
    agent.say("## Plan\n\nThe **rate limit** is `2**8`, for src/**/*.py.")
    async with console(store, size=(100, 24)) as operator:
        await operator.press("F", *"rate", "enter")
        await operator.sees("message  Plan The rate limit is 2**8, for src/**/*.py.")
        assert "trouble" not in operator.text
        await operator.press("escape", "F", *"**rate", "enter")
        await operator.sees("The **rate limit**")
