from support.acting import report
from support.driving import console

FAILING = (
    "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): self.fail()\n    def test_b(self): pass\n"
)


def line_with(operator, text):
    [line] = (each for each in operator.lines if text in each)
    return line


async def test_an_ordinary_chat_reads_as_one_and_shows_none_of_our_machinery(store, workspace, start):
    (workspace / "a.py").write_text("a = 1\n")
    agent = start()
    async with console(store, "night") as operator:
        agent.say("I will **look** at `a.py` first.")
        await operator.sees("● I will look at a.py first.")
        agent.read("a.py").run("grep -n a a.py")
        agent.write("test_a.py", FAILING).run("python3 -m unittest")
        agent.plan(("Write a test", "completed"), ("修好解析器", "in_progress"))
        agent.say("One test is red.").turn_end("One test is red.")
        await operator.sees("2 reads  a.py, grep -n a a.py", "1/2 to-dos", "▸ 修好解析器", "unverified", "idle")
        await operator.rests()
        assert "1 failed, 1 passed" in line_with(operator, "python3 -m unittest")
        assert operator.text.count("One test is red.") == 1
        for noise in ("normal mode", "epoch 1", "Verified", "started", "anchor ", "{"):
            assert noise not in operator.text


async def test_reads_subagents_and_turns_fold_and_a_search_unfolds_them(store, workspace, start):
    for name in "ab":
        (workspace / f"{name}.py").write_text("x = 1\n")
    agent = start().read("a.py").read("b.py")
    with agent.delegating("Count the callers", "helper"):
        agent.run("echo counting", agent="helper").say("There are two.", agent="helper")
    agent.turn_end("Two callers.").prompt("Now rename it.").run("echo renaming")
    async with console(store, "night", size=(160, 40)) as operator:
        await operator.sees("Agent Count the callers", "│ ✓ bash echo counting", "│ ● There are two.")
        await operator.press("g", "j")
        await operator.is_on("2 reads")
        await operator.press("z")
        await operator.sees("· read b.py")
        await operator.press("Z")
        await operator.sees("2 actions folded", "1 action folded", "● Two callers.")
        assert "echo counting" not in operator.text
        await operator.press("/", *"counting", "enter")
        await operator.is_on("echo counting")
        await operator.press("z")
        await operator.is_on("Count the callers")
        await operator.no_longer_sees("echo counting")


async def test_a_rejected_claims_row_gives_the_reason(store, agent):
    agent.write("a.py", "a\n").claim("It parses.", report("incomplete", missing="Strings are not parsed"))
    async with console(store, "night") as operator:
        await operator.is_on("REJECTED")
        assert "Strings are not parsed" in operator.cursor


async def test_lost_work_is_called_yours(store, git, agent):
    agent.turn_end().put("notes.txt", "mine\nalone\n").prompt().run("git clean -fdq")
    async with console(store, "night", size=(160, 40)) as operator:
        await operator.press("e")
        await operator.sees("2 lines of your work")
        assert "operator" not in operator.text


async def test_tall_rows_scroll_and_the_cursor_stays_whole_in_sight(store, agent):
    for number in range(40):
        agent.supervisor.message(agent.session, f"First of {number}.\nSecond.\nLast of {number}.")
    agent.turn_end()
    async with console(store, "night") as operator:
        await operator.is_on("Last of 39.")
        for keys, number in (("g" + "j" * 12, 11), ("Gkkkkkkk", 32)):
            await operator.press(*keys)
            await operator.is_on(f"Last of {number}.")
            assert f"First of {number}." in operator.cursor


async def test_any_row_is_a_place_to_go_back_to(store, agent):
    agent.write("a.py", "a = 1\n").turn_end("Done.").prompt("Now b.").write("b.py", "b = 1\n").edit("a.py", "1", "2")
    async with console(store, "night") as operator:
        await operator.press("/", *"Now b", "enter")
        await operator.is_on("Now b.")
        await operator.press("r")
        await operator.sees('before the prompt "Now b."')
        await operator.push("restore")
        await operator.sees("Restored 2 files")
    assert (agent.text("a.py"), (agent.workspace / "b.py").exists()) == ("a = 1\n", False)


async def test_the_question_at_the_end_of_a_long_message_is_whole_in_its_row_and_in_the_banner(store, agent):
    question = "Should a negative quantity raise an error, or should it count as zero as it does today?"
    agent.turn_end("".join(f"Finding {number} is of some interest.\n\n" for number in range(200)) + question)
    async with console(store, "night") as operator:
        await operator.is_on("Finding 0 ")
        await operator.sees("s answer")
        assert "does today?" in operator.cursor and operator.text.count("does today?") == 2


async def test_a_subagents_details_and_its_match_are_words_and_not_json(store, agent):
    with agent.delegating("Count the callers", "helper"):
        agent.run("echo counting", agent="helper")
    async with console(store, "night", size=(160, 40)) as operator:
        await operator.press("g", "j")
        await operator.sees("prompt: Count the callers")
        assert "{" not in operator.text
        await operator.press("escape")
        await operator.sees("F search all")
        await operator.press("F", *"callers", "enter")
        await operator.sees("command  Agent Count the callers")


async def test_the_next_step_is_never_to_print_what_is_on_screen(store, agent):
    agent.write("a.py", "a\n").wait("Bash: make")
    async with console(store, "night", size=(160, 40)) as operator:
        await operator.sees("Waiting for permission", "1 file")
        assert "anchorwatch log" not in operator.text


async def test_a_session_that_is_over_opens_on_the_whole_of_its_last_message(store, agent):
    agent.turn_end("".join(f"- Finding {number}.\n" for number in range(25))).end()
    async with console(store, "night", size=(160, 48)) as operator:
        await operator.sees("Its last message", *(f"Finding {number}." for number in range(25)))


async def test_the_map_has_no_full_star_for_a_round_that_ran_no_check(store, agent):
    agent.write("a.py", "a\n").claim("It parses.")
    async with console(store, "night") as operator:
        await operator.sees("─☆")
        assert "★" not in operator.text
