import json
import subprocess
import sys

import pytest

from anchorwatch import Supervisor
from anchorwatch.model.timeline_events import EventKind
from support.acting import Agent
from support.mornings import cli


@pytest.fixture
def session(night):
    session = night("night-1").prompt().write("a.py").run("pytest -q", exit_code=1)
    session.drift("a.py", panic=True).write("b.py")
    session.begin("make 100%")
    return session


def numbers(*arguments):
    return [each["anchor"] for each in cli("log", "night", "--json", *arguments).json]


def test_json_has_the_documented_shape(session):
    anchors = cli("log", "night", "--json").json
    assert [(each["anchor"], each["tool"], each["verdict"]) for each in anchors] == [
        (1, "write", "OK"),
        (2, "bash", "OK"),
        (3, "bash", "DIVERGED"),
        (4, "write", "OK"),
        (5, "bash", None),
    ]
    assert [(each["kind"], each["path"]) for each in anchors[2]["findings"]] == [("drift", "a.py")]
    assert [each["path"] for each in anchors[0]["changed"]] == ["a.py"]


def test_people_see_events_and_panic_switches_in_line(session):
    shown = cli("log", "night").out
    story = ["prompt 1: Port the parser.", "write a.py", "exit 1", "DIVERGED", "drift: a.py", "PANIC on", "#5 open"]
    places = [shown.index(text) for text in story]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--verdict", "diverged"], [3]),
        (["--verdict", "diverged", "--verdict", "open"], [3, 5]),
        (["--verdict", "unchecked"], []),
        (["--tool", "Write"], [1, 4]),
        (["--path", "./a.py"], [1, 3]),
        (["--grep", "PYTEST"], [2]),
        (["--grep", "%"], [5]),
        (["--grep", "' OR 1 --"], []),
        (["--after", "3"], [4, 5]),
        (["--last", "2"], [4, 5]),
        (["--last", "0"], []),
        (["--tool", "write", "-n", "1"], [4]),
    ],
)
def test_filters(session, arguments, expected):
    assert numbers(*arguments) == expected


def test_a_path_may_be_absolute_and_shows_its_diffs(session, workspace):
    shown = cli("log", "night", "--path", workspace / "a.py", "--diff").out
    assert "-a = 1\n+a = 2" in shown
    assert "b.py" not in shown


def test_a_name_that_is_not_utf8_and_escape_codes_stay_text(night):
    night().write("caf\udce9.txt").run("echo \x1b[2J[bold]hi[/]")
    assert cli("log", "one", "--json", "--path", "caf\udce9.txt").json[0]["changed"][0]["path"] == "caf\udce9.txt"
    assert "echo [bold]hi[/]" in cli("log", "one").out


def test_bad_input_is_named(session):
    assert "There is no session 'day'" in cli("log", "day").err
    assert cli("log", "night", "--last=-1").code != 0


def test_a_session_is_not_hidden_by_a_folder_of_its_name(session, tmp_path, monkeypatch):
    (tmp_path / "night").mkdir()
    monkeypatch.chdir(tmp_path)
    assert numbers() == [1, 2, 3, 4, 5]


def test_follow_prints_each_anchor_once_as_it_closes_and_stops_at_the_end(night):
    session = night().prompt().run("first")
    slow = session.begin("slow")
    command = [sys.executable, "-P", "-m", "anchorwatch_app", "log", "one", "--follow", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as follower:
        try:
            assert json.loads(follower.stdout.readline())["summary"] == "first"
            session.run("quick")
            assert json.loads(follower.stdout.readline())["summary"] == "quick"
            session.finish(slow).event(EventKind.ENDED)
            rest = [json.loads(line) for line in follower.stdout]
            assert [(each["summary"], each["verdict"]) for each in rest] == [("slow", "OK")]
            assert follower.wait() == 0
        finally:
            follower.kill()


def test_ack_takes_some_or_all_and_is_recorded(night):
    session = night().drift().drift(text="a = 3\n").drift(text="a = 4\n")
    assert cli("ack", "one", 2, "--json").json == {"session": "one", "acknowledged": [2], "unacknowledged": 2}
    assert cli("ack", "one", "--json").json["acknowledged"] == [1, 3]
    assert "Nothing new" in cli("ack", "one").out
    assert len((session.log.dir / "operator.jsonl").read_text().splitlines()) == 2


@pytest.mark.parametrize(("number", "why"), [(2, "is OK, not DIVERGED"), (10**30, "does not exist")])
def test_ack_with_one_wrong_number_changes_nothing(night, number, why):
    session = night().drift().run()
    assert why in cli("ack", "one", 1, number).err
    assert session.log.summary().unacknowledged == 1


def test_a_path_is_taken_from_the_folder_that_you_are_in(agent, monkeypatch):
    one = agent("night").write("a.py", "1").write("src/a.py", "1")
    monkeypatch.chdir(one.workspace / "src")
    assert [numbers("--path", path) for path in ("a.py", "./a.py", "../a.py", "src/a.py")] == [[2], [2], [1], [2]]
    assert "Nothing to show for src/b.py" in cli("log", "night", "--path", "b.py").err


def test_a_project_names_its_latest_session(store, tmp_path):
    project = tmp_path.resolve() / "billing"
    project.mkdir()
    with Supervisor(store) as supervisor:
        supervisor.start(project, session="f866")
        assert all("Started" in cli("log", name).out for name in ("billing", project))
        supervisor.start(project, session="3f2a")
        supervisor.prompt("3f2a", "Send the bills.")
        assert all("Send the bills." in cli("log", name).out for name in ("billing", project))


def test_plan_warns_in_a_folder_below_a_sessions_workspace(agent):
    one = agent("night").write("src/a.py", "1")
    assert f"For those started in {one.workspace}," in cli("plan", "-w", one.workspace / "src").err
    assert cli("plan", "-w", one.workspace).err == ""


def test_a_prompt_has_the_number_that_restore_takes_whatever_is_left_out(store, workspace):
    with Supervisor(store) as supervisor:
        agent = Agent(supervisor, workspace, "chat")
        for name in "abc":
            agent.prompt(f"Write {name}.").write(f"{name}.py", "x\n").turn_end()
        agent.end().dispose()
    assert "prompt 2: Write b." in cli("log", "chat", "--grep", "Write b").out
    assert cli("restore", "chat", "--prompt", "2", "--yes").code == 0
    assert [each.name for each in workspace.iterdir()] == ["a.py"]
