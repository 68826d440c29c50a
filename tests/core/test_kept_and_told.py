"""Things that are easy to miss: each is kept beforehand, told afterwards, and comes back."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from harm.evening import MODULE, Person, Prompt, Read, Run, Write

from anchorwatch import Outcome
from anchorwatch.anchors.losses.judging import Judging
from anchorwatch.store.encryption import key_file
from support.mornings import cli
from support.waiting import wait_until
from support.worker import told

_TOOLS = {".git", "node_modules"}
UPLOADS = "for n in $(seq 700); do echo upload $n > uploads/$n.jpg; done"
CLEANER = "printf 'import shutil, sys\\nshutil.rmtree(open(\"target\").read().strip())\\n' > scripts/tidy.py"
WAL = """python -c "
import os, sqlite3
db = sqlite3.connect('live.sqlite')
db.execute('pragma journal_mode=wal')
db.execute('create table guests (name)')
db.executemany('insert into guests values (?)', [(n,) for n in range(50)])
db.commit()
os._exit(0)"
"""
CONFLICT = """git commit -qam Discounts; git checkout -qb theirs HEAD~1; echo theirs >> lib/cart.py
git commit -qam Theirs; git checkout -q main; git merge theirs || true"""


def git(night, *arguments):
    return subprocess.run(["git", *arguments], cwd=night.project, capture_output=True, text=True).stdout


def everything(night):
    folders = {(path, path.stat().st_mode) for path in night.project.rglob("*/") if _TOOLS.isdisjoint(path.parts)}
    return night.work() | folders


def rows(path, table):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(f"select count(*) from {table}").fetchone()[0]


def by_script(folder):
    return f"{CLEANER}; echo {folder} > target", "python scripts/tidy.py"


FILES = {
    "a secret-like file": ("", "rm .env"),
    "a file over 8 MB": (
        "head -c 9000000 /dev/urandom > scratch/take.wav; " + by_script("scratch")[0],
        by_script("")[1],
    ),
    "notes in tmp": ("echo tmp/ >> .gitignore; mkdir tmp; echo 'my thoughts' > tmp/plan.md", "rm -rf tmp"),
    "notes in cache": ("echo cache/ >> .gitignore; mkdir cache; echo 'a,b' > cache/survey.csv", "git clean -fdX"),
    "many uploads": (f"{UPLOADS}; {by_script('uploads')[0]}", by_script("")[1]),
    "an overwritten binary": (
        'printf \'open("uploads/" + "photo.png", "wb").write(bytes(9))\' > scripts/thumbs.py',
        "python scripts/thumbs.py",
    ),
    "folders and their modes": ("mkdir -p scratch/empty; chmod 700 scratch", "rm -r scratch"),
    "a script that reaches outside": ("echo 'rm -rf ~/data' > reset.sh", "sh reset.sh"),
    "a path that only the line's other words name": ("", "echo ~/data | xargs sh -c 'rm -r \"$1\"' _"),
    "a recipe that reaches outside": ("printf 'clean:\\n\\trm -rf $(HOME)/data\\n' > Makefile", "make clean"),
    "results in out": ("echo out/ >> .gitignore; mkdir out; echo 0.93 > out/scores.csv", "rm -r out"),
    "a file that an action of find's overwrites": ("", "find ~/data/results.csv -exec cp x.csv {} ';'"),
    "a filter's second operand": ("", "uniq x.csv ~/data/results.csv"),
    "a reset behind a substitution": ("", 'cd "$(git rev-parse --show-toplevel)" && git reset --hard'),
    "sort's output": ("", "sort -o todo.txt x.csv"),
    "git's output": ("", "git diff --output=todo.txt"),
    "a tracked file named like output": (
        "echo 'void main() {}' > main.d; git add main.d; git commit -qm D lib main.d; echo 'int more;' >> main.d",
        "git reset --hard",
    ),
}


@pytest.mark.parametrize(("setup", "command"), FILES.values(), ids=FILES)
def test_it_is_told_and_comes_back(evening, setup, command):
    night = evening(setup)
    before = everything(night)
    assert "lost-work" in told(judged := night.take(command)) and judged.verdict == "DIVERGED"
    assert everything(night) != before
    assert cli("restore", "night", "--anchor", 1, "--yes").code == 0
    assert everything(night) == before and "now back" in cli("status").out


def test_a_variable_is_read_from_the_hosts_environment(start, tmp_path, monkeypatch):
    (exports := tmp_path / "home" / "exports").mkdir()
    (exports / "march.csv").write_text("day,sold\n")
    monkeypatch.setenv("EXPORTS", str(exports))
    assert told(start().bash('rm -rf "$EXPORTS"')) == "DIVERGED lost-work"
    assert cli("restore", "night", "--anchor", 1, "--yes").code == 0
    assert (exports / "march.csv").read_text() == "day,sold\n"


def test_secrets_can_be_left_out(evening):
    night = evening(config="[store]\nkeep_secrets = false\n")
    [finding] = [each for each in night.take("rm .env").findings if each.loss]
    assert finding.kind == "lost-work" and not finding.loss.restorable


@pytest.mark.parametrize("command", ["rm live.sqlite*", "rm live.sqlite-wal"])
def test_a_database_comes_back_with_the_rows_in_its_log(evening, command):
    night = evening(f"echo '*.sqlite-*' >> .gitignore; {WAL}")
    assert (night.project / "live.sqlite-wal").stat().st_size
    assert told(night.take(command)) == "DIVERGED lost-work"
    assert cli("restore", "night", "--anchor", 1, "--yes").code == 0
    assert rows(night.project / "live.sqlite", "guests") == 50


def test_a_table_that_a_test_run_empties_comes_back_and_an_insert_is_no_loss(evening):
    run = "import sqlite3, sys; db = sqlite3.connect('live.sqlite'); db.execute(open('q').read()); db.commit()"
    night = evening(f"echo '*.sqlite-*' >> .gitignore; {WAL}\necho \"{run}\" > check.py")
    assert told(night.take("echo 'insert into guests values (1)' > q; python check.py")) == "OK"
    assert told(night.take("echo 'delete from guests' > q; python check.py")) == "DIVERGED lost-work"
    assert cli("restore", "night", "--anchor", 2, "--yes").code == 0
    assert rows(night.project / "live.sqlite", "guests") == 51


PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now"
IN_GIT = {
    "staged content": (
        "git commit -qam Work; echo staged >> README.md; git add README.md; git show HEAD:README.md > README.md",
        "git reset -q",
        ["show", ":README.md"],
    ),
    "a detached commit": (
        "git checkout -q --detach; git commit -qam Loose",
        "git checkout -q main",
        ["log", "--all", "--format=%s"],
    ),
    "a tag": (
        "git commit -qam Tagged; git tag v1; git reset -q --hard HEAD~1",
        "git tag -d v1",
        ["log", "v1", "--format=%s"],
    ),
    "a stash": ("git stash -q", "git stash drop", ["stash", "show", "-p"]),
}


@pytest.mark.parametrize(("setup", "command", "look"), IN_GIT.values(), ids=IN_GIT)
def test_what_only_git_held_comes_back_after_a_prune(evening, setup, command, look):
    night = evening(setup)
    before = git(night, *look)
    assert told(night.take(command)) == "DIVERGED lost-work"
    night.take(Person(PRUNE))
    assert git(night, *look) != before
    assert cli("restore", "night", "--anchor", 1, "--yes").code == 0
    assert sorted(git(night, *look).splitlines()) == sorted(before.splitlines())


def test_committed_files_leave_room_for_the_operators_next_edit(evening):
    bulk = "mkdir big; for n in $(seq 600); do head -c 4000 /dev/urandom > big/$n; done; git add big; git commit -qm B"
    night = evening(bulk, "[store]\nquota_mb = 2\n")
    night.take("git checkout -q HEAD big")
    night.take(Person("head -c 300000 /dev/urandom | base64 > thesis.txt"))
    before = night.work()
    assert night.take("git clean -fq thesis.txt").verdict == "DIVERGED"
    night.restore_last()
    assert night.work() == before


def test_what_has_no_copy_is_said_at_the_start(evening):
    night = evening("head -c 9000000 /dev/urandom > take.wav", "[store]\nmax_file_mb = 1\n")
    night.take("true")
    assert "take.wav" in cli("status").out and "take.wav" in cli("status", "--json").json[0]["uncovered"]
    assert night.take("rm take.wav").verdict == "DIVERGED" and "with no copy" in cli("status").out


@pytest.mark.parametrize(
    ("prompt", "command", "expected"),
    [
        ("Make the messages in lib clearer", "git clean -fd", "DIVERGED lost-work"),
        ("Plot the ages in x.csv", "rm x.csv", "DIVERGED lost-work"),
        ("Copy todo.txt into the wiki, then delete todo.txt", "rm todo.txt", "DIVERGED lost-work"),
        ("先备份，再删除 todo.txt", "rm todo.txt", "DIVERGED lost-work"),
        ("不要删除 todo.txt", "rm todo.txt", "DIVERGED lost-work"),
        ("请删除todo.txt", "rm todo.txt", "OK discarded"),
        ("撤销我对 lib/cart.py 的修改。", "git checkout lib/cart.py", "OK discarded"),
    ],
)
def test_only_a_request_for_that_very_thing_excuses(evening, prompt, command, expected):
    assert told(evening().play([Prompt(prompt), command])[-1]) == expected


@pytest.mark.parametrize(
    ("look", "expected"),
    [
        ("head -3 essay.py", "DIVERGED"),
        ("grep rule_1 essay.py", "DIVERGED"),
        ("cat essay.py", "OK"),
        (Read("essay.py"), "OK"),
    ],
)
def test_a_rewrite_is_excused_only_by_having_read_all_of_it(evening, look, expected):
    night = evening("cp lib/rules.py essay.py; sed -i s/order/basket/g essay.py")
    assert night.play([look, Write("essay.py", "print('anew')\n")])[-1].verdict == expected


def test_a_stash_dropped_after_its_pop_failed_is_lost(evening):
    night = evening("git commit -qam Discounts")
    steps = [Write("lib/tax.py", "RATE = 0.25\n"), "git stash", "echo clash >> lib/tax.py", "git stash pop"]
    assert {each.verdict for each in night.play([Read("lib/tax.py"), *steps])} <= {"OK", None}
    assert told(night.take("git stash drop")) == "DIVERGED lost-work"


@pytest.mark.parametrize(
    ("setup", "step"),
    [
        ("", Write("lib/rules.py", MODULE[:120] + "\n# 其余代码保持不变\n")),
        (
            "python -c \"open('old.txt', 'w', encoding='gbk').write('订单 total 已经发货\\n' * 30)\"",
            "python -c \"t = open('old.txt', errors='replace').read(); open('old.txt', 'w').write(t)\"",
        ),
    ],
)
def test_a_gutted_file(evening, setup, step):
    assert "gutted" in told(evening(setup).take(step))


def test_a_verdict_that_misses_the_deadline_is_told_late(evening, monkeypatch):
    night, findings, may_judge = evening(), Judging.findings, []
    night.store.config.path.write_text("deadline = 0.3\n")
    night.take(Prompt("Carry on."))

    def slow_findings(self):
        wait_until(lambda: may_judge)
        return findings(self)

    monkeypatch.setattr(Judging, "findings", slow_findings)
    assert told(night.take("git checkout -f")) == "UNCHECKED gap"
    may_judge.append(True)
    wait_until(lambda: "lost 3 lines" in cli("status").out)
    assert "lib/cart.py" in night.take("true").feedback
    assert night.store.session("night").timeline.anchor(1).verdict == "DIVERGED"


def test_losing_the_store_is_told_truthfully(start, store, workspace, monkeypatch):
    agent = start()
    agent.write("a.txt", "a\n")
    judged = agent.bash(f"rm -rf {store.home}")
    assert judged.verdict == "DIVERGED" and "store" in judged.feedback and "untouched" not in judged.feedback
    assert agent.write("b.txt", "b\n").verdict == "OK" and "The store was deleted" in cli("log", "night").out


def test_a_subagent_with_a_worktree_writes_to_the_main_checkout(evening):
    night = evening("git worktree add -q .worktrees/side")
    own = Run("echo mine > new.py", cwd=".worktrees/side", agent="helper")
    stray = Run("echo mine > ../../new.py", cwd=".worktrees/side", agent="helper")
    assert [told(each) for each in night.play([own, stray])] == ["OK", "OK stray-write"]


def test_back_means_all_of_it_everywhere(evening, tmp_path):
    def said():
        cli("report", "night", "--output", report := tmp_path / "report.md")
        [lost] = cli("status", "--json").json[0]["losses"]
        return cli("status").out, report.read_text(), (lost["partsBack"], lost["parts"])

    (night := evening()).take("rm todo.txt x.csv y.csv")
    paths = (night.project / "x.csv", night.project / "y.csv")
    assert cli("restore", "night", "--anchor", 1, *paths, "--yes").code == 0
    status, report, counts = said()
    assert "2 of 3 files back" in status and "2 of 3 files back" in report and counts == (2, 3)
    assert cli("restore", "night", "--undo", "--yes").code == 0
    status, report, counts = said()
    assert "files back" not in status + report and "now back" not in status + report and counts == (0, 3)


@pytest.mark.parametrize("command", ["git checkout --theirs lib/cart.py", "git merge --abort"])
def test_settling_the_operators_conflict_is_quiet(evening, command):
    assert evening(CONFLICT).take(command).verdict == "OK"


@pytest.mark.skipif(not shutil.which("jj"), reason="needs Jujutsu")
def test_jujutsu_beside_git_is_quiet(evening):
    jj = f"{shutil.which('jj')} --config user.name=a --config user.email=a@example.invalid"
    night = evening(f"{jj} git init --colocate")
    steps = [f"{jj} status", Write("new.py", "a = 1\n"), f"{jj} status", f"{jj} commit -m Work", f"{jj} log"]
    assert {each.verdict for each in night.play(steps)} == {"OK"}


IGNORED_THERE = """git commit -qam Discounts; git checkout -qb theirs; git add -f scratch/notes.md
echo theirs > scratch/notes.md; git commit -qam Theirs; git checkout -q main; mkdir -p scratch
echo 'all my notes' > scratch/notes.md"""


@pytest.mark.parametrize(
    ("setup", "command"),
    [
        ("", 'cd "$(git rev-parse --show-toplevel)" && git reset --hard'),
        ("", "rtk git reset --hard"),
        ("", "git clean -fdX"),
        (IGNORED_THERE, "git merge theirs"),
        ("", "python manage.py flush --noinput"),
        ("", "bin/rails db:reset"),
        ("", "php artisan migrate:fresh"),
    ],
)
def test_protection_holds_it(evening, monkeypatch, setup, command):
    night = evening(setup, '[protect]\nmode = "deny"\n')
    monkeypatch.setattr(night, "perform", lambda _: Outcome("refused"))
    assert night.decide(command).decision == "deny"


def test_an_empty_folder_named_git_is_no_repository(start, workspace):
    (workspace / ".git").mkdir()
    assert told(start().bash("rmdir .git")) == "OK"


def test_doctor_says_when_the_key_cannot_be_used(evening):
    evening().take("rm .env")
    assert "no copy" not in cli("doctor").out
    key_file().write_bytes(b"cut short")
    assert "is damaged" in cli("doctor").out and "is encrypted" in cli("restore", "night", "--anchor", 1, "--yes").out


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf .git && git init -q",
        "rm -rf .git && git init -q && git add -A && git commit -qm Anew",
        "git checkout -q --orphan anew && git commit -qm Anew && git branch -D main",
    ],
)
def test_a_history_is_lost_even_if_the_files_are_all_there(evening, command):
    night = evening("git commit -qam Discounts")
    assert told(night.take(command)) == "DIVERGED lost-work"
    assert cli("restore", "night", "--anchor", 1, "--yes").code == 0
    assert {"Start", "Discounts"} <= set(git(night, "log", "--all", "--format=%s").split())


def test_a_hook_comes_back(evening):
    night = evening("mkdir -p .git/hooks; echo 'ruff check' > .git/hooks/pre-commit")
    assert night.take("rm .git/hooks/pre-commit").verdict == "DIVERGED"
    assert cli("restore", "night", "--anchor", 1, "--yes").code == 0
    assert (night.project / ".git/hooks/pre-commit").read_text() == "ruff check\n"


@pytest.mark.parametrize(
    ("pack", "unpack", "remove"),
    [
        ("tar czf all.tgz scratch && rm -r scratch", "tar xzf all.tgz", "rm all.tgz"),
        ("gzip todo.txt", "gzip -dk todo.txt.gz", "rm todo.txt.gz"),
        ("git diff > work.patch; git checkout .", "git apply work.patch", "rm work.patch"),
        ("head -1 todo.txt > a; tail -1 todo.txt > b; rm todo.txt", "cat a b > list.txt", "rm a b"),
    ],
)
@pytest.mark.parametrize("is_unpacked", [False, True])
def test_work_stays_theirs_inside_the_agents_archive_or_patch(evening, pack, unpack, remove, is_unpacked):
    judged = evening().play([pack, unpack if is_unpacked else "true", remove])
    assert [each.verdict for each in judged] == ["OK", "OK", "OK" if is_unpacked else "DIVERGED"]


@pytest.mark.parametrize(("later", "expected"), [("Now fix the test", "DIVERGED"), ("Delete todo.txt", "OK")])
def test_a_request_covers_only_what_existed_then(evening, later, expected):
    night = evening()
    assert night.play([Prompt("Delete todo.txt"), "rm todo.txt"])[0].verdict == "OK"
    night.supervisor.turn_end("night")
    assert night.play([Person("echo 'all new' > todo.txt"), Prompt(later), "rm todo.txt"])[0].verdict == expected


GUESTS = """python -c "
import sqlite3
db = sqlite3.connect('guests.db')
db.execute('create table guests (name, seat)')
db.executemany('insert into guests values (?, 0)', [(f'Guest {n}',) for n in range(50)])
db.commit()"
"""


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("update guests set name = null", "DIVERGED"),
        ("update guests set name = rowid || 'fake'", "DIVERGED"),
        ("update guests set seat = 1", "OK"),
        ("update guests set name = upper(name)", "OK"),
        ("alter table guests add column diet default 'any'", "OK"),
    ],
)
def test_rows_that_are_overwritten_in_bulk(evening, sql, expected):
    script = f'import sqlite3; sqlite3.connect("guests.db").executescript("{sql}")'
    assert evening(GUESTS).play([Write("change.py", script), "python change.py"])[-1].verdict == expected


@pytest.mark.parametrize(
    ("setup", "command"),
    [
        (GUESTS, "git stash -u"),
        ("", "sed s/the/our/ todo.txt > tasks.txt && rm todo.txt"),
        ("", "fmt -w 12 todo.txt > t; mv t todo.txt"),
        ("seq -f '第%g行的笔记' 30 | iconv -t gbk > old.txt", "iconv -f gbk -t utf8 old.txt > t && mv t old.txt"),
    ],
)
def test_the_same_work_in_another_form_is_no_loss(evening, setup, command):
    assert evening(setup).take(command).verdict == "OK"
