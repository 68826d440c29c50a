import shutil

from support.acting import report
from support.driving import console
from support.trees import LINES


async def test_from_a_file_to_a_line_to_its_action_and_out_again(store, workspace, start):
    (workspace / "a.py").write_text(LINES)
    agent = start().write("kept.py", "k = 1\n").edit("a.py", "line 5\n", "five\n").claim("Done.").turn_end()
    agent.prompt("Now the twenties.").edit("a.py", "line 20\n", "twenty\n").edit("a.py", "line 29\n", "last\n")
    agent.write("new.py", "n = 1\n").write(".env", "KEY=hunter2\n").turn_end()
    async with console(store, "night", size=(100, 40)) as operator:
        await operator.sees("Changed    4 files, 3 not verified", "5 Read what is not verified")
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
