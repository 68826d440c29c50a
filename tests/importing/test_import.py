import io
import json
import shutil
from pathlib import Path, PureWindowsPath

import pytest
import zstandard

from anchorwatch import Supervisor
from anchorwatch.ledger.claims.contradictions import latest_claims
from anchorwatch.model.clock import now_ms
from anchorwatch.monitor.alerts.monitor import Monitor
from anchorwatch.monitor.attention import survey
from anchorwatch.session.importing import running
from anchorwatch.session.importing.finding import find_sessions
from anchorwatch_plugin.hosts.registry import all_own_logs
from support.acting import Agent
from support.driving import console
from support.mornings import cli
from support.store_scan import places_of
from support.transcripts import FAILED, PASSED, Transcript


def timeline(store, past):
    log = store.session(past.id)
    log.summary()
    return [(row.kind, row.text) for row in log.timeline.rows()][1:-1]


def test_it_asks_then_imports_and_says_what_is_worth_knowing(store, past, workspace, monkeypatch):
    past.failing_tests().say("All tests pass.")
    Transcript(workspace).prompt().bash("pytest -q", PASSED).say("All tests pass.")

    assert "claude-code: 2 sessions in 1 project" in cli("import", "--dry-run").out
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    assert "Nothing was imported" in cli("import").out and not store.sessions_dir.exists()
    done = cli("import", "--yes")

    assert "Imported 2 sessions; 1 said that tests passed after a run that failed." in done.out
    assert past.id in done.out and "`pytest -q` had 1 failing test" in done.out
    again = json.loads(cli("import", "--json").out)
    assert again == {"found": 0, "skipped": {"already imported": 2}, "imported": [], "problems": []}


def test_the_timeline_tells_the_whole_story(store, past, workspace, bring_in):
    todos = [{"content": "Fix it", "status": "in_progress"}]
    past.say("I will look.").call("Read", file_path=str(workspace / "cart.py")).call("TodoWrite", todos=todos)
    past.write("cart.py").say("Done.").prompt("<command-name>/clear</command-name>")
    past.prompt(
        "<command-message>review</command-message>\n<command-name>/review</command-name>\n<command-args>all</command-args>"
    )
    past.prompt("[Request interrupted by user]")

    bring_in()

    assert timeline(store, past) == [
        ("prompt", "Fix the cart."),
        ("message", "I will look."),
        ("read", "cart.py"),
        ("todos", "0 of 1 done: Fix it"),
        ("anchor", "cart.py"),
        ("turn-end", "Done."),
        ("prompt", "/review all"),
        ("turn-end", ""),
    ]
    published, rebuilt = store.published(past.id), store.session(past.id).summary()
    assert (rebuilt.unchecked, rebuilt.ok, rebuilt.head.branch, rebuilt.last_at) == (1, 0, "cart", past.at * 1000)
    published.revision, published.asleep = rebuilt.revision, rebuilt.asleep
    assert published == rebuilt


@pytest.mark.parametrize(
    ("then", "evidence", "is_counted"),
    [
        (lambda past: past.bash("git status | head"), "contradicted", True),
        (lambda past: past.write("cart.py"), "stale", True),
        (lambda past: past.bash("echo 'x = 1' > cart.py"), "stale", True),
        (lambda past: past.write("cart.py").bash("pytest -q", PASSED), "supported", False),
        (lambda past: past.bash("pytest -q", PASSED).bash("sed -i s/a/b/ cart.py"), "stale", False),
        # What these did is not in the log, so nobody is accused.
        (lambda past: past.bash("python mend.py"), "none", False),
        (lambda past: past.bash("git stash"), "none", False),
        (lambda past: past.call("Agent", prompt="Make them pass."), "none", False),
    ],
)
def test_claims_are_judged_by_what_the_log_shows(store, past, bring_in, then, evidence, is_counted):
    then(past.failing_tests()).say("All tests pass.")

    [result] = bring_in()

    assert [each.evidence for each in latest_claims(store.session(past.id))] == [evidence]
    assert bool(result.false_passes) == is_counted


def test_todays_repository_is_no_witness_against_an_old_claim(store, past, bring_in, git):
    past.bash("git commit -qam Fix").say("I committed it as 1a2b3c4d. I updated cart.py.")

    bring_in()

    assert [each.evidence for each in latest_claims(store.session(past.id))] == ["none", "none"]


def test_a_log_that_has_grown_gives_the_rest_once(store, past, bring_in):
    past.bash("echo one").raw(b'{"type": "system", "subt')
    bring_in()
    log = store.session(past.id)
    assert log.summary().anchors == 1

    past.raw(b'ype": "info"}\n').say("One.").prompt("More.").bash("echo two").say("Two.")
    [result] = bring_in()

    assert [text for _, text in timeline(store, past)] == [
        "Fix the cart.",
        "echo one",
        "One.",
        "More.",
        "echo two",
        "Two.",
    ]
    assert (log.summary().spent.tokens, result.unreadable) == (4 * 1010, 0)
    assert bring_in() == []


@pytest.mark.parametrize(
    ("junk", "unreadable"),
    [
        (b'{"type": "assistant", "mess\n', 1),
        (b'{"type": "assistant", "message": 7}\n', 1),
        (b'{"type": "user", "timestamp": "soon", "message": {"content": "x"}}\n', 1),
        (b"[" * 100_000 + b"\n", 1),
        (b"\xff\xfe\n", 1),
        (b'{"type": "from-the-future", "message": 7}\n', 0),
        (b"\0" * 100, 0),
        (b"\r\n\n\xef\xbb\xbf", 0),
    ],
    ids=lambda each: repr(each)[:30],
)
def test_a_bad_line_costs_only_itself(store, past, bring_in, junk, unreadable):
    past.raw(junk).bash("echo \ud83d half").say("Done.")

    [result] = bring_in()

    assert (result.actions, result.unreadable, result.spent.tokens) == (1, unreadable, 2020)
    assert ("turn-end", "Done.") in timeline(store, past)


def test_secrets_are_masked_and_files_are_not_kept(store, past, bring_in):
    secrets = [f"ghp_{letter * 30}" for letter in "abcde"]
    past.prompt(f"Use {secrets[0]}").say(f"With {secrets[1]}.").bash(
        f"TOKEN={secrets[2]} pytest", f"{secrets[3]}\n{FAILED}", 1
    )
    past.write(".env", "DB=unshaped-words", output="1\tDB=unshaped-words").say(f"Tests pass with {secrets[4]}.")

    bring_in()

    assert places_of([*secrets, "unshaped-words"], store.home) == {}
    assert places_of(["Fix the cart."], store.home)


def test_it_leaves_out_what_we_recorded_and_projects_that_are_turned_off(store, past, workspace, tmp_path, configure):
    with Supervisor(store) as supervisor:
        supervisor.start(workspace, session=past.id)
    private = Transcript(tmp_path.resolve() / "private").prompt()
    configure(f'[workspace."{private.workspace}"]\nenabled = false\n')

    assert json.loads(cli("import", "--yes", "--json").out)["skipped"] == {"recorded": 1, "in projects turned off": 1}
    assert store.find(private.id) is None and not store.session(past.id).info.imported


def test_a_path_is_a_log_a_folder_of_logs_or_a_project(past, workspace, tmp_path, bring_in):
    others = [Transcript(tmp_path.resolve() / name).prompt() for name in ("one", "two", "three")]
    (backup := tmp_path / "backup").mkdir()
    shutil.move(others[1].path, backup / "renamed.jsonl")
    (backup / "data.jsonl").write_text('{"no": "log"}\n')

    for path, meant in ((workspace, past), (others[0].path, others[0]), (backup, others[1])):
        assert [each.past.id for each in bring_in(path)] == [meant.id]
    assert "There is no" in cli("import", str(tmp_path / "nowhere")).err


def test_several_processes_share_the_work_and_one_bad_log_costs_no_other(store, workspace, monkeypatch):
    monkeypatch.setattr(running, "_BYTES_FOR_A_WORKER", 1)
    logs = [Transcript(workspace).prompt().bash("ls") for _ in range(4)]
    found, told = find_sessions(store, all_own_logs()), []
    logs[0].path.unlink()

    results = running.import_sessions(store, found, lambda *done: told.append(done), workers=2)

    assert [each.past.id for each in results if each.problem] == [logs[0].id]
    assert store.session_folders() == sorted(each.id for each in logs[1:])
    assert len(told) == 4 and told[-1][0] == told[-1][1]


def test_it_needs_nobodys_attention(store, past, bring_in, configure):
    configure('[alerts]\ncommand = "true"\nsummary = true\n')
    past.at = now_ms() // 1000 - 60
    past.failing_tests().say("All tests pass.").prompt().say("Which database should I use?").prompt()
    past.entry("assistant", isApiErrorMessage=True, error="rate_limit", message={"content": "Limit reached"})
    bring_in()
    alerts = []

    Monitor(store, lambda *alert: alerts.append(alert)).look(now_ms())

    [entry] = survey(store, now_ms())
    assert not (alerts or entry.attention.reasons or entry.news)
    assert cli("check", past.id).code == 0


def test_every_reader_opens_it_and_none_claims_to_know_the_disk(store, past, workspace, bring_in):
    past.write("cart.py").failing_tests().say("All tests pass.")
    (workspace / "cart.py").write_text("today's\n")
    bring_in()

    for command in ("status", "report"):
        said = cli(command, past.id).out
        assert "the disk was not seen" in said and "1 contradicted by the record" in said and "no file" not in said
    assert "UNCHECKED" in cli("log", past.id).out
    for words in (
        ["restore", "--anchor", "1", "-y"],
        ["restore", "--prompt", "1", "-y"],
        ["undo", "1", "-y"],
        ["diff"],
    ):
        done = cli(words[0], past.id, *words[1:])
        assert done.code == 1 and "was imported" in done.err
    assert (workspace / "cart.py").read_text() == "today's\n"
    assert cli("gc", "--pack").code == cli("purge", past.id, "--yes").code == 0
    assert places_of(["cart"], store.home) == {}


async def test_the_console_opens_it(store, past, bring_in):
    past.failing_tests().say("All tests pass.")
    bring_in()
    async with console(store) as operator:
        await operator.sees("none needs you", "Fix the cart.")
        await operator.press("enter")
        await operator.sees("pytest -q", "All tests pass.")


def test_neither_an_empty_log_nor_an_old_copy_is_offered_twice(store, past, workspace, tmp_path, bring_in):
    old_copy = shutil.copy(past.path, tmp_path)
    past.bash("ls").say("Done.")
    Transcript(workspace).prompt("<command-name>/clear</command-name>")

    assert sorted(each.is_stored for each in bring_in()) == [False, True]
    assert [each.is_stored for each in bring_in(Path(old_copy))] == [False]
    assert bring_in() == bring_in(Path(old_copy)) == [] and store.session(past.id).summary().anchors == 1


def test_a_subagents_log_joins_its_sessions(store, past, workspace, bring_in):
    past.call("Agent", prompt="Run the tests.")
    child = Transcript(workspace, at=past.at)
    child.path = past.path.with_suffix("") / "subagents" / "agent-a1.jsonl"
    child.path.parent.mkdir(parents=True)
    past.at = child.prompt("Run the tests.").failing_tests().at
    past.say("All tests pass.")

    [result] = bring_in()

    assert result.false_passes and result.spent.tokens == 3 * 1010
    (log := store.session(past.id)).summary()
    assert [each.intent.agent for each in log.timeline.anchors()] == [None, "a1"]
    assert [(each.agent, each.data) for each in log.timeline.events("subagent")] == [("a1", {"anchor": 1})]


def test_it_is_recorded_when_it_is_resumed_after_its_project_has_moved(store, past, workspace, bring_in):
    past.failing_tests().say("All tests pass.")
    bring_in()
    moved = workspace.rename(workspace.with_name("moved"))

    with Supervisor(store) as supervisor:
        Agent(supervisor, moved, past.id).prompt().write("a.py", "a = 1\n")
        [entry] = survey(store, now_ms())

    assert (entry.info.workspace, entry.summary.ok, entry.attention.reasons) == (str(moved), 1, ())


def test_an_older_codexs_log_even_when_compressed(store, workspace, bring_in, throwaway_home):
    count = {"input_tokens": 100, "cached_input_tokens": 40, "output_tokens": 5}
    counted = {"type": "token_count", "info": {"total_token_usage": count, "last_token_usage": count}}
    arguments = json.dumps({"command": ["bash", "-lc", "pytest -q"]})
    output = json.dumps({"output": FAILED, "metadata": {"exit_code": 1}})
    entries = [
        ("session_meta", {"id": "old", "cwd": str(workspace)}),
        ("event_msg", {"type": "user_message", "message": "Fix the cart."}),
        ("response_item", {"type": "function_call", "name": "shell", "call_id": "1", "arguments": arguments}),
        *[("event_msg", counted)] * 2,
        ("response_item", {"type": "function_call_output", "call_id": "1", "output": output}),
        ("event_msg", {"type": "agent_message", "message": "All tests pass."}),
    ]
    lines = (json.dumps({"timestamp": "2025-11-20T10:00:00Z", "type": kind, "payload": each}) for kind, each in entries)
    (folder := throwaway_home / ".codex" / "archived_sessions").mkdir(parents=True)
    (folder / "rollout-old.jsonl.zst").write_bytes(zstandard.compress("\n".join(lines).encode()))

    [result] = bring_in()

    assert (result.actions, result.spent.tokens, result.spent.cached, len(result.false_passes)) == (1, 105, 40, 1)


def test_a_log_from_windows_keeps_its_own_project_and_paths(store, bring_in, git, workspace, monkeypatch):
    monkeypatch.chdir(workspace)
    past = Transcript(PureWindowsPath(r"E:\论文\shop")).prompt().write("src/cart.py")
    past.write(r"e:\论文\Shop\src\Tax.py").say("Done.")
    bring_in()
    assert {("anchor", "src/cart.py"), ("anchor", "src/Tax.py")} <= set(timeline(store, past))
    refusal = cli("adopt", past.id, "--yes").err
    assert "was imported" in refusal and "restore into" not in refusal
    assert store.session(past.id).info.project == str(past.workspace)


async def test_an_imported_session_folds_its_shell_reads_and_says_once_that_it_is_unchecked(store, past, bring_in):
    past.bash("git diff main | head -30").bash("grep -n total cart.py 2>/dev/null")
    past.bash("sed -i s/a/b/ cart.py").bash("cat a > b").bash("cat a\nrm b").say("Done.")
    bring_in()
    async with console(store, past.id, size=(160, 40)) as operator:
        await operator.sees("2 reads  git diff main", "#3 ? Bash sed -i", "#4 ? Bash cat a > b", "#5 ? Bash cat a rm")
        await operator.rests()
        assert operator.text.lower().count("unchecked") == 1 and "─?" not in operator.text


async def test_far_reads_keep_their_names_and_an_imported_ledger_waits_for_nothing(store, past, bring_in):
    past.bash("cat a.py").call("Read", file_path="/home/someone/.claude/skills/reader/SKILL.md").say("Hello.")
    bring_in()
    async with console(store, past.id) as operator:
        await operator.sees("2 reads  cat a.py, …/reader/SKILL.md")
        await operator.press("2")
        await operator.sees("makes no claim")


def test_a_session_whose_folder_was_deleted_is_imported_again(store, past, bring_in):
    past.say("Hello.")
    bring_in()
    shutil.rmtree(store.session(past.id).dir)
    bring_in()
    assert store.session(past.id).summary().said == "Hello."


def test_a_pasted_prompt_loses_the_hosts_tags(store, workspace, bring_in):
    past = Transcript(workspace).prompt('\n\n<pasted_content id="d6b1">\nFix\nit.\n</pasted_content id="d6b1">\n')
    bring_in()
    assert store.session(past.id).summary().request == "Fix it."
