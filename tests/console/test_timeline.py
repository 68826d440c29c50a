import shutil
from dataclasses import replace

from anchorwatch.model.actions import Action
from anchorwatch.model.timeline_events import EventKind
from support.driving import console


def lose_a_write(agent, path):
    return agent.write(path, "wanted = 1\n", lands="found = 2\n")


async def test_verdicts_and_panic_switches_arrive_live(store, agent):
    async with console(store, "nig") as operator:
        await operator.sees("project", "Port the parser.", "following")
        call = agent.begin(Action.shell("make"))
        await operator.is_on("… bash make")
        agent.finish(call)
        await operator.is_on("✓ bash make")
        lose_a_write(agent, "src/app.py")
        await operator.sees("1 DIVERGED", "PANIC on")
        await operator.sees("DIVERGED  write src/app.py", "mismatch: ")
        assert "PANIC" in operator.lines[1]
        agent.run("true").run("true").run("true")
        await operator.sees("Panic off")
        await operator.until(lambda: "PANIC" not in operator.lines[1])


async def test_a_divergence_shows_intent_result_finding_and_what_is_missing(store, agent):
    lose_a_write(agent, "app.py").run("true")
    async with console(store, "night", size=(160, 48)) as operator:
        await operator.press("e")
        await operator.sees(
            "mismatch:", "≠ expected", "declared (-) against the disk (+)", "- wanted = 1", "+ found = 2"
        )
        assert any("Intent" in line and "Result" in line for line in operator.lines)


async def test_a_row_names_the_file_at_fault_rather_than_the_first_that_changed(store, agent):
    agent.write("z/authored.py", "a = 1\n")
    agent.put("z/authored.py", "a = 2\n")
    agent.run("touch a_long_name_for_a_file_that_the_command_makes_itself.txt")
    async with console(store, "night") as operator:
        await operator.press("e")
        await operator.is_on("→ z/authored.py")


async def test_new_rows_never_move_a_paused_cursor(store, agent):
    agent.run("echo first").run("echo second")
    async with console(store, "night") as operator:
        await operator.is_on("echo second")
        await operator.press("k")
        for number in range(22):
            agent.run(f"echo later {number}")
        await operator.sees("22 new rows below")
        assert "echo first" in operator.cursor
        await operator.press("p")
        await operator.is_on("echo later 21")
        rows = operator.app.session_screen.view.rows
        assert rows.vertical_scrollbar.position == rows.scroll_y > 0


async def test_the_top_is_the_true_top_though_only_the_last_rows_were_listed(store, agent):
    agent.run("echo first").run("echo second")
    async with console(store, "night") as operator:
        await operator.is_on("echo second")
        rows = operator.app.session_screen.view.rows
        whole, items = rows.listing, rows.listing.fetch(rows.listing.keys)
        rows.show(replace(whole, keys=whole.keys[-2:], partial=True), items)
        rows.action_top()
        rows.show(whole, items)
        assert rows.cursor == 0 and len(whole.keys) > 2


async def test_next_and_previous_divergence_go_round(store, agent):
    for path in ("one.py", "two.py", "three.py"):
        lose_a_write(agent, path).run("true")
    async with console(store, "night") as operator:
        for key, path in (("e", "three.py"), ("E", "two.py"), ("e", "three.py"), ("e", "one.py"), ("E", "three.py")):
            await operator.press(key)
            await operator.is_on(path)


async def test_a_finished_session_opens_on_its_unacknowledged_divergence(store, agent):
    lose_a_write(agent, "one.py")
    for _ in range(15):
        agent.run("true")
    agent.turn_end().end()
    async with console(store, "night") as operator:
        await operator.is_on("✗ DIVERGED")


async def test_filters_narrow_the_stream_and_keep_up_with_it(store, agent):
    agent.run("echo apple").run("echo banana")
    lose_a_write(agent, "cherry.py")
    async with console(store, "night", size=(160, 48)) as operator:
        await operator.press("f", *"ECHO !apple", "enter")
        await operator.sees("only ECHO !apple: 1")
        assert "echo apple" not in operator.text
        agent.run("echo date")
        await operator.sees("only ECHO !apple: 2", "echo date")
        await operator.press("escape", "!")
        await operator.sees("only trouble: 2", "cherry.py")
        assert "banana" not in operator.text
        await operator.press("f", *"%'_", "enter")
        await operator.sees("Nothing fits the filter.")


async def test_search_finds_words_and_anchor_numbers(store, agent):
    for word in ("apple one", "banana", "apple two", "cherry"):
        agent.run(f"echo {word}")
    async with console(store, "night") as operator:
        await operator.press("/", *"apple", "enter")
        await operator.is_on("apple one")
        await operator.press("n")
        await operator.is_on("apple two")
        await operator.press("N")
        await operator.is_on("apple one")
        await operator.press("/", *"#2", "enter")
        await operator.is_on("banana")
        await operator.press("/", *"[b]fig", "enter")
        await operator.sees("No match for [b]fig")


async def test_one_divergence_is_acknowledged_and_the_other_stays(store, agent):
    lose_a_write(lose_a_write(agent, "one.py"), "two.py")
    async with console(store, "night") as operator:
        await operator.press("e")
        await operator.is_on("two.py")
        await operator.press("a")
        await operator.is_on("× DIVERGED")
    assert [row.anchor for row in agent.log.timeline.open_divergences()] == [1]


async def test_the_map_shows_where_the_trouble_is_and_a_click_goes_there(store, agent):
    lose_a_write(agent, "early.py")
    for number in range(20):
        agent.run(f"echo {number}")
    agent.compact().run("true")
    async with console(store, "night") as operator:
        await operator.until(lambda: "✗" in operator.lines[3] and "║" in operator.lines[3])
        assert operator.lines[3].index("✗") < 20 < 60 < operator.lines[3].index("║")
        await operator.pilot.click(offset=(operator.lines[3].index("✗"), 3))
        await operator.is_on("early.py")


async def test_it_carries_on_when_every_cache_is_deleted_under_it(store, agent):
    agent.run("echo before")
    async with console(store, "night") as operator:
        await operator.is_on("echo before")
        with agent.log.lock():
            shutil.rmtree(agent.log.dir / "cache")
            shutil.rmtree(store.summary_dir)
        agent.run("echo after")
        await operator.is_on("echo after")
        assert "echo before" in operator.text


async def test_a_damaged_record_costs_its_own_row_alone(store, agent):
    agent.run("echo one").run("echo two").end()
    agent.log.record(EventKind.NOTICE, "a notice")
    (next((agent.log.dir / "anchors").glob("00001-*")) / "post.json").write_bytes(b"\0\0")
    shutil.rmtree(agent.log.dir / "cache")
    async with console(store, "night") as operator:
        await operator.sees("1 damaged", "? UNCHECKED", "damaged record", "echo two", "a notice")


async def test_a_filter_that_hides_the_cursors_row_lands_on_the_latest_match(store, agent):
    agent.run("echo apple one").run("echo apple two").run("echo pear")
    async with console(store, "night") as operator:
        await operator.press("g", "f", *"apple", "enter")
        await operator.is_on("apple two")


async def test_a_filter_over_several_screens_leaves_no_row_blank_or_stale(store, agent):
    for number in range(150):
        agent.log.record(EventKind.NOTICE, f"{('even', 'odd')[number % 2]} {number}.")
    async with console(store, "night") as operator:
        for keys, latest in ((["f", "v", "enter"], range(136, 150, 2)), (["escape"], range(143, 150))):
            await operator.press(*keys)
            await operator.rests()
            assert [number for number in latest if f" {number}." not in operator.text] == []
        await operator.press("g")
        await operator.sees("even 0.", "odd 3.")
        assert "odd 149." not in operator.text


async def test_search_stays_within_the_filter(store, agent):
    agent.run("echo red apple").run("echo green apple").run("echo red cherry").run("echo green pear")
    async with console(store, "night") as operator:
        await operator.press("f", *"green", "enter", "/", *"apple", "enter")
        await operator.is_on("green apple")
        await operator.press("/", *"cherry", "enter")
        await operator.sees("No match for cherry", "only green: 2")


async def test_an_outside_change_is_one_line_whenever_it_was_found(store, agent):
    agent.run("echo one").turn_end()
    agent.put("theirs.txt", "between turns\n")
    agent.prompt().run("echo two")
    agent.put("yours.txt", "in mid-turn\n")
    agent.run("echo three").run("echo four")
    async with console(store, "night", size=(130, 48)) as operator:
        await operator.is_on("echo four")
        for path, row in (("theirs.txt", "~ outside"), ("yours.txt", "outside-change")):
            (line,) = (line for line in operator.lines if path in line)
            assert row in line


async def test_a_divergence_found_at_the_turns_end_quotes_no_tool(store, agent):
    agent.write("a.py", "a = 1\n").put("a.py", "a = 2\n")
    agent.turn_end().end()
    async with console(store, "night", size=(160, 48)) as operator:
        await operator.is_on("drift: a.py")
        await operator.sees("disk says  1 file changed")
        assert "tool says" not in operator.text
        assert "more OK" not in operator.text
