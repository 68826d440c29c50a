"""This project, that time, that line: the default session, `restore --at`, `blame` and `log --path`."""

import json
from datetime import datetime

import pytest

from anchorwatch import Action
from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.times import read_time
from support.mornings import cli
from support.waiting import wait_until


@pytest.fixture(autouse=True)
def in_the_project(workspace, monkeypatch):
    monkeypatch.chdir(workspace)


def moment():
    """One that lies strictly between what came before and what comes after."""
    before = now_ms()
    wait_until(lambda: now_ms() > before + 1)
    at = now_ms()
    wait_until(lambda: now_ms() > at + 1)
    return datetime.fromtimestamp(at / 1000).isoformat()


def blamed(path):
    return [(each["session"], each["anchor"], each["prompt"]) for each in json.loads(cli("blame", path, "--json").out)]


def test_commands_take_this_projects_latest_session(start, workspace, tmp_path, monkeypatch):
    start("monday").run("echo a > a.txt").end()
    start("tuesday").run("mkdir src; echo b > src/b.txt; echo c > c.txt").end()
    start("elsewhere", tmp_path / "other").run("echo d > d.txt")
    for name in ([], ["last"], ["."], [workspace], [workspace.name]):
        assert json.loads(cli("diff", *name, "--json").out)["session"] == "tuesday"
    assert [each["session"] for each in json.loads(cli("status", ".", "--json").out)] == ["tuesday"]
    for command in ("log", "ledger", "report", "epochs", "ack", "processes"):
        assert cli(command).code == 0, command
    assert "Session tuesday" in cli("undo", 1, "--dry-run").out
    assert [each["path"] for each in json.loads(cli("diff", "src", "--json").out)["files"]] == ["src/b.txt"]
    monkeypatch.chdir(workspace / "src")
    assert len(json.loads(cli("diff", "--json").out)["files"]) == 2
    monkeypatch.chdir(tmp_path)
    assert "No session has worked in" in cli("diff").err


def test_a_session_of_the_folder_above_a_repository_is_not_taken(start, git, tmp_path):
    start("above", tmp_path).end()
    assert "No session has worked in" in cli("log").err


def test_a_mistyped_session_is_not_taken_for_a_path_or_a_message(start):
    start("monday").run("echo a > a.txt")
    assert "no session 'mnoday'" in cli("restore", "mnoday", "--prompt", 1).err
    assert "no session 'mnoday'" in cli("say", "mnoday", "hello").err
    assert json.loads(cli("say", "hello there", "--json").out)["said"] == "hello there"


def test_restore_goes_back_to_a_time_or_a_prompt(start, workspace):
    agent = start(files={"a.txt": "0\n", "gone.txt": "kept\n"}).run("echo 1 > a.txt")
    noon = moment()
    agent.run("echo 2 > a.txt; rm gone.txt").turn_end()
    (workspace / "mine.txt").write_text("mine\n")
    agent.prompt("Now add b.").run("echo 3 > a.txt; echo b > b.txt")

    def files():
        return {path.name: path.read_text().strip() for path in workspace.iterdir()}

    ran = cli("restore", "--prompt", 2, "--yes")
    assert "Session night" in ran.out and "Now add b." in ran.out
    assert files() == {"a.txt": "2", "mine.txt": "mine"}
    assert cli("restore", "gone.txt", "--at", noon, "--yes").code == 0
    assert files() == {"a.txt": "2", "gone.txt": "kept", "mine.txt": "mine"}
    assert cli("restore", "--at", noon, "--yes").code == 0
    assert files() == {"a.txt": "1", "gone.txt": "kept", "mine.txt": "mine"}
    assert "it has 2 prompts" in cli("restore", "--prompt", 3).err


def test_going_back_keeps_a_persons_edits(start, workspace):
    agent = start(files={"a.txt": "a\n", "b.txt": "b\n"})
    noon = moment()
    (workspace / "a.txt").write_text("a\nmine\n")
    agent.run("echo its >> a.txt; echo its >> b.txt").turn_end()
    (workspace / "b.txt").write_text("b\nits\nmine\n")
    agent.prompt()
    assert cli("restore", "--at", noon, "--yes").code == 1 and agent.text("b.txt") == "b\nits\nmine\n"
    assert cli("restore", "a.txt", "--at", noon, "--yes").code == 0 and agent.text("a.txt") == "a\nmine\n"


def test_an_action_that_was_under_way_is_undone_and_other_sessions_are_named(start, workspace):
    agent = start("first", files={"a.txt": "a\n"})
    call = agent.begin(Action.shell("./slow"))
    noon = moment()
    (workspace / "a.txt").write_text("a\nb\n")
    agent.finish(call, exit_code=0).end()
    start("second").run("echo c > c.txt")
    ran = cli("restore", "first", "--at", noon, "--yes")
    assert agent.text("a.txt") == "a\n" and agent.text("c.txt") == "c\n" and "changes stay: second" in ran.err


def test_another_sessions_change_to_the_same_file_is_not_said_to_stay(start):
    start("first", files={"a.txt": "a\n"}).run("echo b >> a.txt").end()
    start("second").run("echo c >> a.txt")
    assert "stay, except in a file with a conflict: second" in cli("restore", "first", "--prompt", "1", "--dry-run").err


def test_times_are_read_as_people_type_them():
    assert abs(now_ms() - read_time("20 min ago") - 1_200_000) < 60_000
    assert all(0 <= now_ms() - read_time(text) <= 25 * 3_600_000 for text in ("14:00", "2am", "3小时前"))
    for text in ("3", "soonish", "25:00", "in 2 hours", ""):
        with pytest.raises(BadRequest):
            read_time(text)


def test_blame_follows_lines_through_sessions_renames_and_a_persons_edits(start, workspace):
    start("one", files={"a.py": "old\n"}).prompt("Add one.").run("echo one >> a.py; echo uno >> a.py").end()
    (workspace / "a.py").write_text("mine\nold\none\nUNO\n")
    start("two").prompt("Add two.").run("echo two >> a.py").run("mv a.py b.py; echo three >> b.py").end()
    nobody, two = (None, None, None), "Add two."
    assert blamed("b.py") == [nobody, nobody, ("one", 1, "Add one."), nobody, ("two", 1, two), ("two", 2, two)]
    assert "prompt 2: Add one." in cli("blame", "b.py").out
    history = json.loads(cli("log", "--path", "a.py", "--json").out)
    assert [each["session"] for each in history] == ["one", "two", "two"]
    assert "+uno" in cli("log", "--path", "a.py", "--diff").out and "not a file" in cli("blame", "a.py").err


def test_blame_finds_the_work_of_another_work_tree_once_it_is_merged(start, git, workspace, tmp_path):
    git("config", "user.name", "test")
    git("config", "user.email", "test@example.invalid")
    (workspace / "a.py").write_text("1\n2\n3\n4\n5\n")
    git("add", ".")
    git("commit", "-qm", "Start")
    git("worktree", "add", "-q", tmp_path / "side")
    start("side", tmp_path / "side").run("echo 'written aside' >> a.py; git commit -qam Side").end()
    here = start("here").run("(echo top; cat a.py) > new; mv new a.py; git commit -qam Top")
    here.run("git merge -q --no-edit side").run("git worktree remove ../side")
    assert [session for session, *_ in blamed("a.py")] == ["here", *[None] * 5, "side"]


def test_blame_shows_no_secret(start):
    start().run("echo KEY=hunter2hunter2 > .env")
    ran = cli("blame", ".env")
    assert ran.code == 1 and "secret" in ran.err and "hunter2" not in ran.out


def test_a_later_session_at_the_top_is_also_a_subfolders_latest(start, git, workspace, monkeypatch):
    start("inner", workspace / "src").run("echo a > a.txt").end()
    start("outer").run("echo b > src/b.txt").end()
    start("beside", workspace / "docs").run("echo c > c.txt").end()
    monkeypatch.chdir(workspace / "src")
    assert json.loads(cli("diff", "--json").out)["session"] == "outer"


def test_a_work_trees_session_is_found_from_the_main_one(start, git, workspace, tmp_path):
    (workspace / "cart.py").write_text("old\n")
    git("add", ".")
    git("commit", "-qm", "Start")
    git("worktree", "add", "-q", tmp_path / "side")
    agent = start("aside", tmp_path.resolve() / "side")
    agent.run("echo new > cart.py; echo more > more.py").end()
    assert [each["path"] for each in json.loads(cli("diff", "cart.py", "--json").out)["files"]] == ["cart.py"]
    assert cli("status", ".").out.startswith("aside in side")
    for project in (".", workspace.name):
        assert "side · side · Port the parser." in cli("search", "more.py", "--project", project).out
    assert "There is no project 'typo'" in cli("search", "more.py", "--project", "typo").err


def test_sessions_that_a_name_fits_are_listed_with_their_requests(start):
    for name in ("night-1", "night-2"):
        start(name)
    assert cli("log", "night").err.count("Port the parser.") == 2


def test_a_files_history_has_a_write_that_never_landed_and_refuses_a_folder(start, workspace):
    agent = start("monday").run("mkdir src; echo a > src/a.txt")
    for path in ("src/a.txt", "a.txt"):
        agent.finish(agent.begin(Action.write(path, b"lost")))
    rows = json.loads(cli("log", "--path", "src/a.txt", "--json").out)
    assert [each["verdict"] for each in rows] == ["OK", "DIVERGED"]
    assert "is a folder" in cli("log", "--path", "src").err


def test_undoing_with_no_session_goes_back_through_the_projects_restores(start, workspace):
    for name in ("monday", "tuesday", "wednesday"):
        start(name).run(f"echo a > {name}.txt").end()
    for name in ("tuesday", "monday"):
        assert cli("restore", name, "--prompt", 1, "--yes").code == 0
    undone = [json.loads(cli("restore", "--undo", "--yes", "--json").out)["session"] for _ in range(2)]
    assert undone == ["monday", "tuesday"] and len(list(workspace.glob("*.txt"))) == 3


def test_an_empty_diff_says_which_session_it_took(start):
    start("monday").run("echo a > a.txt").end()
    start("tuesday").end()
    assert "Session tuesday" in cli("diff").err and not cli("diff", "tuesday").err


def test_blame_numbers_lines_as_git_does(start):
    start().run(r"printf 'a\r\nb\rc\n\nd' > a.txt")
    assert len(blamed("a.txt")) == 4
