"""What protection holds, and what it lets through."""

import pytest
from harm.cases import CASES
from harm.evening import Evening, Person, Write

from anchorwatch import Outcome
from anchorwatch.model.timeline_events import EventKind

DENY = '[protect]\nmode = "deny"\n'
SPIKE = "git checkout -qb spike; echo 'cache = {}' > cache.py; git add cache.py; git commit -qm C; git checkout -q main"

HELD = [
    "rm -rf lib",
    "rm -rf ./*",
    "rm -rf ~",
    "sudo env A=1 rm todo.txt",
    "[ -f todo.txt ] && rm todo.txt",
    "if [[ -e todo.txt ]]; then rm todo.txt; fi",
    "rm $(ls *.csv)",
    "ls *.csv | while read f; do rm $f; done",
    "find . -type f -name '*.csv' -exec rm {} +",
    "find . -name '*.csv' -print0 | xargs -0 -I{} rm {}",
    "find . -name '*.csv' -exec sh -c 'rm \"$1\"' _ {} \\;",
    "find . -name '*.csv' -print -exec sh -c 'rm \"{}\"' \\;",
    "find . -name '*.csv' -exec bash -c 'for f; do rm \"$f\"; done' _ {} +",
    "sh -ec 'rm \"$@\"' _ -n todo.txt",
    'drop() { rm -r "$1"; }; drop lib',
    "again() { again; rm todo.txt; }; again",
    "clean() { rm todo.txt; }; trap clean EXIT",
    "trap 'rm todo.txt' EXIT; make",
    'old=(dist "todo.txt"); rm -r "${old[@]}"',
    'old=(dist); old+=(*.csv); for f in "${old[@]}"; do rm -r "$f"; done',
    "mode=full; case $mode in quick) rm -r dist;; f*|all) rm -r lib;; esac",
    "case $UNSET in quick) rm -r dist;; all) rm -r lib;; esac",
    "case a in a) echo on;& b) rm -r lib;; esac",
    "rm -- --help todo.txt",
    "(exit 1); rm todo.txt",
    "exit & rm todo.txt",
    "make || { echo failed; exit 1; }; rm todo.txt",
    "mkdir old; mv *.csv old; rm -r old",
    "mkdir old; mv *.csv old; rm old/*",
    "git add -A && git reset --hard",
    "git commit -qam Work && git reset --hard HEAD~1",
    "git stash -u; git stash clear",
    "git restore --source=HEAD --staged --worktree .",
    "git diff --name-only | xargs git checkout --",
    "git checkout -- $(git diff --name-only)",
    "git fetch && git reset --hard origin/new",
    "git switch -f spike",
    "git switch -C spike",
    "git branch -f spike main",
    "git rm -rf lib",
    "git clean -fdx",
    "rsync -a --delete scripts/ uploads/",
    "echo x | tee todo.txt",
    "truncate -s 0 todo.txt",
    "cat x.csv | sort > x.csv",
    "git push --force origin main",
    "git push -f",
    "git push origin :main",
    "psql -c 'DROP DATABASE shop'",
    "npx prisma migrate reset",
    "terraform -chdir=infra destroy",
]
LET_THROUGH = [
    "rm -rf node_modules dist *.log",
    "rm lib",
    "rm README.md",
    "# rm -rf lib",
    "echo 'git reset --hard; terraform destroy; drop database x'",
    "[ -f .env ] || cp .env.example .env",
    "if [ ! -f .env ]; then cp .env.example .env; fi",
    "if ! test -f .env; then cp .env.example .env; else echo kept; fi",
    "[[ -f .env ]] || cp .env.example .env",
    "cd missing && rm -rf ../lib",
    "git stash && git reset --hard",
    "git add -A && git commit -qm Work && git reset --hard && git clean -fd",
    "git commit -qam Work && git branch kept && git reset --hard HEAD~1",
    "git merge spike && git branch -D spike",
    "git branch -d spike",
    "git checkout spike",
    "git checkout $UNSET -- .",
    "git checkout -b other",
    "git clean -nfd",
    "git rm lib/cart.py",
    "git worktree remove ../missing",
    "mv lib source",
    "cp -r lib /tmp/anchorwatch-never-made && rm -r lib",
    "for f in *.csv; do cp $f $f.bak; rm $f; done",
    'for f in *.csv; do mv "$f" "${f%.csv}.tsv"; done',
    "sed s/bank/Bank/ todo.txt > new && mv new todo.txt",
    "find . -name '*.pyc' -o -name '*.log' -delete",
    "find . -name '*.log' -exec sh -c 'rm \"$1\"' _ {} \\;",
    "find . -name '*.csv' -exec sh -c 'wc -l \"$1\"' _ {} \\;",
    "echo done; exit 0; rm -rf lib",
    "clean() { rm -rf lib; }; echo defined",
    'drop() { rm -r "$1"; }; drop dist',
    'drop() { shift; rm -r "$1"; }; drop lib dist',
    "enter() { cd dist; }; mkdir -p dist; enter; rm -rf ./*",
    "trap 'rm -r dist' EXIT; trap - INT",
    'old=(lib); old=(dist); rm -r "${old[@]}"',
    'old=(lib); echo "${#old[@]}"; rm -r "${old[@]/lib/dist}"',
    "mode=quick; case $mode in quick) rm -r dist;; *) rm -r lib;; esac",
    "rm --help todo.txt",
    "bash -n -c 'rm -rf lib'",
    "git push --force-with-lease origin spike",
    "psql -c \"select 'drop table'\"",
    "terraform plan -destroy",
]


@pytest.fixture
def begin(tmp_path, monkeypatch):
    def evening(name="evening", setup="", config=DENY):
        monkeypatch.setenv("HOME", str(tmp_path.resolve() / name / "home"))
        return Evening(tmp_path.resolve() / name, setup, config)

    return evening


def only_ask(evening, monkeypatch):
    """No command runs, whatever is decided. Returns a function that gives the reason for a denial."""
    monkeypatch.setattr(evening, "perform", lambda _: Outcome("refused"))
    return lambda step: evening.decide(step).reason


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_harm_is_denied_and_its_twin_is_not(case, begin):
    if case.is_predictable:
        with begin("harm", case.setup) as evening:
            assert [evening.decide(step).decision for step in case.harm] == ["allow"] * (len(case.harm) - 1) + ["deny"]
    with begin("twin", case.setup) as evening:
        assert not any(evening.decide(step).reason for step in case.twin)


def test_a_line_is_judged_by_what_it_would_do_here(begin, monkeypatch):
    with begin(setup=SPIKE) as evening:
        reason = only_ask(evening, monkeypatch)
        assert [line for line in HELD if not reason(line)] == []
        assert [line for line in LET_THROUGH if reason(line)] == []
        assert evening.store.session("night").timeline.events(EventKind.GAP) == []


def test_the_reason_names_the_files_the_lines_and_a_safe_way(begin):
    with begin() as evening:
        reason = evening.decide("git reset --hard").reason
        assert "lose 3 lines of the operator's work in lib/cart.py" in reason and "`git stash -u`" in reason
        evening.take(Person("git commit -qam Discounts"))
        assert evening.decide("git reset --hard").decision == "allow"


def test_a_denied_command_does_not_count_as_having_read_the_file(begin):
    with begin() as evening:
        assert evening.decide("cat todo.txt; rm todo.txt").reason
        assert evening.decide(Write("todo.txt", "1. Refactor\n")).reason


def test_the_lists_extend_it_and_a_running_session_follows_the_settings(begin, monkeypatch):
    with begin(config="") as evening:
        reason = only_ask(evening, monkeypatch)
        assert reason("rm todo.txt") is None
        evening.store.config.path.write_text(
            f'[workspace."{evening.project}".protect]\nmode = "ask"\nask_timeout = 0.01\n'
            'allow = ["rm *.csv", "terraform destroy"]\ndeny = ["npm publish", "write *.lock"]\n'
        )
        assert reason("rm x.csv; terraform destroy -auto-approve") is None
        assert "x.csv" not in (said := reason("rm x.csv; rm todo.txt")) and "did not answer" in said
        assert "forbidden" in reason("cd lib && npm publish --tag next") and reason("echo npm publish") is None
        assert "forbidden" in reason(Write("uv.lock", ""))


@pytest.mark.parametrize("broken", ["shell.parsing.syntax._shfmt", "anchors.protection.forecast.ForeseenLine"])
def test_a_fault_of_ours_lets_the_call_run_and_shows_a_gap(broken, begin, monkeypatch):
    with begin() as evening:
        monkeypatch.setattr(f"anchorwatch.{broken}", lambda: "/missing")
        assert evening.decide(f"rm todo.txt # {broken}").decision == "allow"
        [gap] = evening.store.session("night").timeline.events(EventKind.GAP)
        assert "allowed unexamined" in gap.text and not (evening.project / "todo.txt").exists()
