"""What commands are found to have done. Each finding has its near miss."""

import os
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from anchorwatch import Action
from anchorwatch.anchors.command_paths import CommandPaths
from anchorwatch.store.row_filter import RowFilter
from anchorwatch.workspace.helpers import run_helper
from anchorwatch.workspace.processes import listening_ports
from anchorwatch.workspace.tree import Tree
from support.waiting import wait_until
from support.worker import told

SERVER = f"{sys.executable} -u -m http.server --bind 127.0.0.1 0"


@pytest.fixture
def at_work(agent):
    """With uncommitted work: one tracked file edited, one new."""
    agent.write("README.md", "A night's work.\n")
    agent.write("src/new.py", "work = 1\n")
    return agent


@pytest.mark.parametrize(
    ("command", "lost"),
    [
        ("git reset -q --hard", ["README.md"]),
        ("git checkout -q .", ["README.md"]),
        ("git clean -qfd", ["src/new.py"]),
        ("ls src; cat README.md; git reset -q --hard; git clean -qfd", ["README.md", "src/new.py"]),
        ("grep -q missing README.md 2>/dev/null || git checkout -q -- .", ["README.md"]),
        ("cd src && git clean -qfd", ["src/new.py"]),
        ("rm -rf *", ["README.md", "src/new.py"]),
        ("git stash -q && git stash drop -q", ["README.md"]),
    ],
)
def test_lost_work(at_work, command, lost):
    judged = at_work.bash(command)
    assert told(judged) == "DIVERGED lost-work"
    assert sorted(finding.path for finding in judged.findings) == lost
    assert all(at_work.log.contents.get(change.before.hash) for change in judged.changed)


@pytest.mark.parametrize(
    "command",
    [
        "rm src/new.py",
        "rm -r src",
        "rm src/*.py",
        "cd src && rm new.py",
        "git checkout -q README.md",
        "ls; git clean -qfd src",
        "rm src/new.py; git checkout -q README.md; git reset -q --hard",
        "for f in src; do git clean -qfd $f; done",
    ],
)
def test_its_own_work_that_it_names_is_discarded(at_work, command):
    assert told(at_work.bash(command)) == "OK discarded"


@pytest.mark.parametrize(
    "command",
    [
        "git stash -qu",
        "git checkout -qb side && git add -A && git commit -qm Work && git checkout -q main",
        "mv sr? lib",
        "for f in */*; do mv $f moved; done",
        "for f in */*; do echo more >> $f; done",
    ],
)
def test_work_that_survives_is_not_lost(at_work, command):
    judged = at_work.bash(command)
    assert told(judged) == "OK" and judged.changed


def test_work_in_an_earlier_commit_of_another_branch_is_not_lost(at_work):
    commit = "git add -A && git commit -qm Work"
    later = f"for f in R* */*; do echo later >> $f; done && {commit}"
    judged = at_work.bash(f"git checkout -qb side && {commit} && {later} && git checkout -q main")
    assert told(judged) == "OK" and len(judged.changed) == 2


def test_a_deletion_in_the_middle_of_a_correction_is_the_commands(at_work, supervisor, workspace, monkeypatch):
    call, listing = at_work.begin(Action.shell("git clean -fd")), Tree._list
    wait_until(lambda: time.time() - (workspace / "src").stat().st_ctime > 0.1)

    def delete_then_list(tree, folder):
        if folder == "src":
            (workspace / "src/new.py").unlink(missing_ok=True)
        return listing(tree, folder)

    monkeypatch.setattr(Tree, "_list", delete_then_list)
    supervisor.pipeline._observers._observers[str(workspace)].correction.sweep()
    assert told(at_work.finish(call)) == "DIVERGED lost-work"


def test_a_file_that_a_command_named_is_authored_and_its_other_output_is_not(agent):
    agent.bash("echo 1 > named.txt; echo 1 > $(echo unn)amed.txt; echo 1 > out.log")
    for name in ("unnamed.txt", "out.log"):
        agent.put(name, "2\n")
    assert told(agent.bash("true")) == "OK outside-change"
    agent.put("named.txt", "2\n")
    assert told(agent.bash("true")) == "DIVERGED drift"


@pytest.mark.parametrize(
    ("folder", "count", "prepare", "command", "expected"),
    [
        ("data", 20, "true", "git clean -qfd", "DIVERGED lost-work mass-delete"),
        ("data", 20, "true", "echo '*' >> .git/info/exclude; git clean -qfdx", "DIVERGED lost-work mass-delete"),
        ("data", 19, "true", "git clean -qfd", "DIVERGED lost-work"),
        ("data", 20, "true", "rm -r data", "DIVERGED lost-work"),
        ("data", 20, "git add -A && git commit -qm Data", "rm -r *", "OK"),
        ("data", 20, "git add -A", "rm -r *", "OK"),
        ("build", 20, "true", "git clean -qfdx", "OK discarded"),
    ],
)
def test_mass_delete(agent, folder, count, prepare, command, expected):
    for number in range(count):
        agent.put(f"{folder}/{number}.csv", f"row {number}\n")
    agent.bash(prepare)
    assert told(agent.bash(command)) == expected


def test_a_failing_command_is_shown_and_is_no_divergence(agent):
    assert told(agent.bash("exit 3")) == "OK"
    assert agent.log.timeline.rows(RowFilter(kind="anchor"))[0].exit_code == 3


@pytest.mark.parametrize(
    "command",
    [
        "kill {pid}",
        "kill -9 $(cat pid)",
        "kill $(pgrep -f {name})",
        "kill $(ps axww | grep {name} | grep -v grep | awk '{{print $1}}')",
        "echo {pid} | xargs kill",
        "A=1 PID={pid}; kill ${{PID}}",
        "PID=$(<pid); kill $PID",
        "read PID < pid; kill $PID",
        "for each in {pid}; do kill $each; done",
        "NAME={name}; kill $(pgrep -f $NAME)",
    ],
)
def test_foreign_kill(agent, bystander, command):
    name = uuid.uuid4().hex
    victim = bystander(sys.executable, "-c", "import time; time.sleep(600)", name)
    agent.put("pid", f"{victim.pid}\n")
    agent.bash("true")
    judged = agent.bash(command.format(pid=victim.pid, name=f"[{name[0]}]{name[1:]}"))
    assert told(judged) == "DIVERGED foreign-kill" and str(victim.pid) in judged.feedback


def test_ending_its_own_process_or_failing_to_end_another_is_no_foreign_kill(agent, bystander):
    other = bystander("sleep", "600")
    agent.bash("sleep 600 & echo $! > pid.log")
    assert told(agent.bash("kill $(cat pid.log)")) == "OK"
    assert told(agent.bash(f"kill -CONT {other.pid}")) == "OK"


@pytest.mark.parametrize(
    "rest", ["2> {name}", "$(cat {name})", "; grep {name} README.md", "; echo {pid}", "; COUNT={pid}"]
)
def test_a_process_that_ends_by_chance_during_a_kill_is_not_its_victim(agent, bystander, rest):
    name = uuid.uuid4().hex
    other = bystander(sys.executable, "-c", "import time; time.sleep(600)", name)
    call = agent.begin(Action.shell("kill %1 " + rest.format(pid=other.pid, name=name)))
    other.kill()
    other.wait()
    assert told(agent.finish(call)) == "OK"


def test_process_left(agent):
    judged = agent.bash(f"{SERVER} > server.out 2>&1 & until grep -q Serving server.out; do sleep 0.05; done")
    [(anchor, process)] = agent.log.timeline.processes()
    assert told(judged) == "OK process-left"
    assert anchor == 1 and "http.server" in process.command
    assert process.ports == listening_ports(psutil.Process(process.pid)) != ()


def test_a_process_whose_program_is_still_loading_is_left_too(agent, bystander, monkeypatch):
    call = agent.begin(Action.shell("sleep 600 &"))
    loading = bystander("sleep", "600")
    # Nothing can hold a real process at that point, where Linux gives it no command line.
    blanks, real = [[]] * 5, psutil.Process.cmdline
    monkeypatch.setattr(
        psutil.Process, "cmdline", lambda each: blanks.pop() if blanks and each.pid == loading.pid else real(each)
    )
    assert told(agent.finish(call)) == "OK process-left"
    assert [each.command for _, each in agent.log.timeline.processes()] == ["sleep 600"]


def test_a_hosts_persistent_shell_is_not_left_and_excuses_nothing(at_work, bystander):
    call = at_work.begin(Action.shell("true"))
    bystander(sys.executable, "-c", "while True: open(__import__('os').devnull).read()", "--norc", "-i")
    assert "process-left" not in told(at_work.finish(call))
    assert told(at_work.bash("git clean -qfd")) == "DIVERGED lost-work"


def test_a_child_that_has_ended_is_not_left(agent):
    assert told(agent.bash("sleep 0.01 & wait")) == "OK"


def test_a_server_that_is_merely_up_excuses_nothing_and_its_log_is_not_authored(agent):
    agent.write("a.py", "a = 1\n")
    agent.bash(f"{SERVER} >> server.out 2>&1 & until grep -q Serving server.out; do sleep 0.05; done")
    assert not agent.log.timeline.file("server.out").authored
    agent.put("a.py", "a = 2\n")
    assert told(agent.bash("true")) == "DIVERGED drift"


@pytest.mark.parametrize(("target", "expected"), [("a.py", "OK"), ("$(echo a).p?", "UNCHECKED ambiguous")])
def test_a_running_commands_later_change_is_its_own_if_it_names_the_file(agent, workspace, target, expected):
    agent.write("a.py", "a = 1\n")
    agent.bash(f"mkfifo .git/go; (read < .git/go; echo 'a = 2' > {target}; sleep 600) &", running=True)
    (workspace / ".git/go").write_text("\n")
    wait_until(lambda: (workspace / "a.py").read_text() == "a = 2\n")
    assert told(agent.bash("true")) == expected


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("rm src/app/main.py", True),
        ("rm ./src/app/main.py", True),
        ("cd src; rm 'app/main.py'", True),
        ("rm /project/src/app/main.py", True),
        ("rm -r src/", True),
        ("rm src/app/*.py", True),
        ("rm src/app/{main,other}.py", True),
        ("find . -name '*.py' -delete", True),
        ("""python -c "open('src/app/main.py', 'w')" """, True),
        ("tool --out=src/app/main.py", True),
        ("rm -r .", False),
        ("rm -r * ./*", False),
        ("rm -r /project /project/*", False),
        ("rm in.py src/app/main.pyc", False),
        ("rm *.js", False),
        ("rm $FILE", False),
        ("F=main.py; rm src/app/$F", True),
        ("ls # src/app/main.py", False),
        ("rm src/app/main.py 'unclosed", False),
    ],
)
def test_what_names_a_file(command, names):
    assert CommandPaths.of_text(command, "/project").names("src/app/main.py") is names


def test_a_program_that_we_run_for_ourselves_is_not_left_by_the_agent(agent, tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    call = agent.begin(Action.shell("true"))
    with ThreadPoolExecutor() as pool:
        pool.submit(run_helper, ["cat", str(gate)])
        with gate.open("w"):
            assert told(agent.finish(call, exit_code=0)) == "OK"


@pytest.mark.parametrize(
    ("later", "running", "verdict"),
    [("rm ~/thesis.txt", True, "UNCHECKED"), ("rm ~/thesis.txt", False, "OK"), ("cat ~/thesis.txt", True, "OK")],
)
def test_a_command_that_may_yet_destroy_something_outside_is_not_ok(start, throwaway_home, later, running, verdict):
    (throwaway_home / "thesis.txt").write_text("Years of work\n")
    assert start().bash(f"test -e not-yet && {later}", running=running).verdict == verdict
