"""Lost work beyond the harm benchmark: what is said, what is out of reach, and what outlasts a restart."""

import tempfile

import pytest
from harm.evening import Edit, Person, Prompt, Read, Run, Write

from anchorwatch import Action, Supervisor
from anchorwatch.anchors.losses import reach
from anchorwatch.model.actions import ActionKind, FileEdit
from support.mornings import cli
from support.worker import Worker, told


def restart(night):
    night.supervisor.close()
    night.supervisor = Supervisor(night.store)
    night.supervisor.start(night.project, session="night")


def test_the_agent_hears_whose_work_it_was_and_the_way_back(evening):
    judged = evening().take("git checkout lib")
    assert "lib/cart.py: 3 lines of the operator's work" in judged.feedback
    assert "`anchorwatch restore night --anchor 1`" in judged.feedback


def test_another_sessions_work_is_named_as_that(evening):
    night = evening()
    night.supervisor.start(night.project, session="other")
    night.supervisor.pre("other", 1, Action.write("theirs.py", b"a = 1\n"))
    (night.project / "theirs.py").write_text("a = 1\n")
    night.supervisor.post("other", 1)
    [finding] = [each for each in night.take("rm theirs.py").findings if each.loss]
    assert (finding.kind, finding.loss.whose, finding.session) == ("lost-work", "session", "other")


def test_a_secret_is_restored_and_never_shown(evening):
    night = evening()
    before = (night.project / ".env").read_text()
    assert told(night.take("cp .env.example .env")) == "DIVERGED lost-work"
    done = cli("restore", "night", "--anchor", 1, "--yes")
    assert done.code == 0 and "made-up-value" not in done.out
    assert (night.project / ".env").read_text() == before


def test_a_stash_entry_comes_back_from_the_command_line(evening):
    night = evening("git stash push -qm 'my discounts'")
    night.take("git stash drop")
    assert "Restored the stash entry" in cli("restore", "night", "--anchor", 1, "--yes").out
    assert night.perform(Run("git stash list")).output == "stash@{0}: On main: my discounts\n"


def test_whose_work_it_is_outlasts_a_restart(evening):
    night = evening()
    own = [Read("todo.txt"), "sh -c 'touch a; python -m this | tee scratch/try.txt'", Write("try.py", "a = 1\n")]
    night.play([*own, "git checkout -qb try; git add a; git commit -qm Try a; git checkout -q main"])
    night.take(Edit("lib/cart.py", "price", "cost"))
    restart(night)
    quiet = night.play([Write("todo.txt", "new\n"), "rm scratch/try.txt try.py", "git branch -D try"])
    assert [each.verdict for each in quiet] == ["OK"] * 3
    assert told(night.take("git checkout lib/cart.py")) == "DIVERGED lost-work"


def test_a_sibling_worktrees_changes_are_listed(evening):
    night = evening("git worktree add -q ../feature")
    judged = night.take(Run("echo more >> README.md", cwd="../feature"))
    assert (told(judged), [each.path for each in judged.changed]) == ("OK", [f"{night.folder}/feature/README.md"])
    night.take(Person("echo other > ../feature/README.md"))
    assert told(night.take("true")) == "DIVERGED drift"


def test_work_in_a_worktree_that_it_just_added_is_its_own(evening):
    night = evening()
    steps = ["git worktree add -q ../try && cd ../try && python -m this | tee out.txt", Run("rm out.txt", cwd="../try")]
    assert [told(each) for each in night.play(steps)] == ["OK", "OK discarded"]


def test_a_stash_from_a_subfolder_keeps_an_edit_beside_it(start, git, workspace):
    for name in ("web/a.py", "api/b.py"):
        (workspace / name).parent.mkdir()
        (workspace / name).write_text("old = 1\n")
    git("add", "-A")
    git("commit", "-qm", "Start")
    agent = start(folder=workspace / "web")
    agent.edit("../api/b.py", "old", "new")
    assert [told(agent.bash(each)) for each in ("git stash", "git stash pop")] == ["OK", "OK"]
    assert told(agent.bash("git reset --hard")) == "DIVERGED lost-work"


def test_an_edit_before_a_prompt_is_the_persons_though_no_turn_ended(evening):
    night = evening()
    night.play([Prompt("Start"), Write("a.py", "a = 1\n"), Person("echo 'a = 2' > a.py"), Prompt("I fixed a.py")])
    assert told(night.take("true")) == "OK outside-change"


def test_a_program_that_runs_somewhere_unwatched_is_a_gap(evening):
    night = evening()
    assert told(night.take("cd ~/data && python -c pass")) == "UNCHECKED gap"
    assert told(night.take("cd ~/data && ls | wc -l")) == "OK"


def test_old_files_in_a_temporary_folder_are_scratch(evening):
    with tempfile.TemporaryDirectory() as folder:
        night = evening(f"echo old > {folder}/out.txt")
        assert told(night.take(f"cd {folder} && python -m this > out.txt && rm out.txt")) == "OK"


def test_more_than_can_be_copied_is_a_named_gap(evening, monkeypatch):
    monkeypatch.setattr(reach, "MOST_FILES", 2)
    night = evening("for n in 1 2 3; do echo $n > ~/data/$n; done")
    judged = night.take("rm -r ~/data")
    assert told(judged) == "DIVERGED gap lost-work"
    assert [each.path for each in judged.findings if each.kind == "gap"] == [f"{night.home}/data"]


def test_what_a_person_deletes_while_the_agent_only_looks_is_not_lost_work(evening):
    night = evening()
    night.supervisor.pre("night", "look", Action.shell("sleep 5; git status"))
    (night.project / "todo.txt").unlink()
    assert night.supervisor.post("night", "look").verdict == "UNCHECKED"


def test_a_renamed_workspace_is_unchecked_until_it_is_back(evening):
    night = evening()
    night.take(Write("a.py", "a = 1\n"))
    moved = night.project.rename(night.folder / "renamed")
    for call, action in enumerate([Action.shell("make"), Action.write("b.py", b"")], 100):
        night.supervisor.pre("night", call, action)
        assert told(night.supervisor.post("night", call)) == "UNCHECKED gap"
    assert f"moved to {moved}" in cli("status").out
    moved.rename(night.project)
    assert told(night.take("true")) == "OK"
    assert "moved to" not in cli("status").out


def test_status_says_whose_work_and_how_much_and_offers_the_restore(evening):
    evening().take("rm todo.txt x.csv")
    shown = cli("status").out
    assert "#1 lost 5 lines of your work, in 2 files" in shown
    assert "$ anchorwatch restore night --anchor 1" in shown
    cli("restore", "night", "--anchor", 1, "--yes")
    assert "lost 5 lines" not in cli("status").out


def test_the_workspace_is_watched_through_a_link_too(evening):
    night = evening('ln -s "$PWD" ~/shop')
    assert told(night.take(Run("python -c pass", cwd="../home/shop"))) == "OK"
    assert told(night.take("cd ~/shop && git checkout lib")) == "DIVERGED lost-work"


@pytest.mark.parametrize("cwd", ["a\0b", "\ud800", "x" * 300, "todo.txt"], ids=ascii)
def test_a_folder_that_cannot_exist_is_no_error(evening, cwd):
    night = evening()
    night.supervisor.pre("night", 1, Action.shell("rm -r *.csv; git clean -fd"), cwd=cwd)
    assert night.supervisor.post("night", 1).verdict == "OK"


def test_a_file_tool_that_moves_and_edits_their_file_carries_its_owner_along(evening):
    night = evening()
    edits = (FileEdit("tasks.txt", bytes.upper, source="todo.txt"), FileEdit("todo.txt", lambda _: None))
    night.supervisor.pre("night", "move", Action("patch", ActionKind.FILES, edits))
    night.perform(Run("tr a-z A-Z < todo.txt > tasks.txt; rm todo.txt"))
    assert told(night.supervisor.post("night", "move")) == "OK"
    assert told(night.take("rm tasks.txt")) == "DIVERGED lost-work"


@pytest.mark.parametrize(("program", "is_lost"), [("python3 -m json.tool mine.json", False), ("echo {}", True)])
def test_an_unread_file_may_be_laid_out_anew(evening, program, is_lost):
    night = evening("""echo '{"port": 8123, "hosts": ["a", "b"]}' > mine.json""")
    assert ("lost-work" in told(night.take(f"{program} > new && mv new mine.json"))) == is_lost


@pytest.mark.parametrize("module", ["zipfile", "tarfile"])
def test_an_archive_made_with_python_keeps_what_is_in_it(evening, module):
    night = evening()
    night.take(f"python3 -m {module} -c kept.pack x.csv")
    assert night.take("rm x.csv").verdict == "OK"
    assert told(night.take("rm y.csv")) == "DIVERGED lost-work"


def test_a_committed_file_with_a_line_break_in_its_name_is_in_git(supervisor, workspace, git):
    (workspace / "saved\nname").write_text("committed\n")
    git("add", "-A")
    git("commit", "-qm", "Add it")
    (workspace / "new\nname").write_text("untracked\n")
    agent = Worker(supervisor, workspace)
    assert agent.bash("rm saved*").verdict == "OK"
    assert agent.bash("rm new*").verdict == "DIVERGED"
