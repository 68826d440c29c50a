"""Commands are read as the shell that runs them reads them. The real shell says what is lost."""

import shutil

import pytest

from anchorwatch import Action, Outcome
from anchorwatch.shell.parsing import parse
from anchorwatch.shell.parsing.dialects import BASH, ZSH, agents_dialect
from anchorwatch.shell.programs.surroundings import parse_in

pytestmark = pytest.mark.skipif(not shutil.which("zsh"), reason="needs zsh")

DENY = '[protect]\nmode = "deny"\n'
SETUP = """mkdir -p src/a/b src/.old ~/data/runs/first; echo 'deep thoughts' > src/a/b/deep.txt
echo 'old thoughts' > src/.old/hidden.rst; echo 'spaced' > 'my notes.org'; echo 'a take' > take7.wav
echo 'a page' > 'src/[id].tsx'; echo 'a result' > ~/data/runs/first/score.txt; ln -s .. src/a/loop"""


def decision_and_loss(night, command):
    """What protection says, and whether the shell then really destroys anything."""
    decided = night.supervisor.decide("night", "asked", Action.shell(command), cwd=str(night.project))
    night.supervisor.post("night", "asked", Outcome("refused"))
    before = night.work()
    night.take(command)
    return decided.decision, bool(before - night.work())


@pytest.mark.parametrize(
    ("shell", "command"),
    [
        *(
            ("zsh", command)
            for command in (
                "rm -f src/**/*.txt",
                "rm src/**/*.txt(.N)",
                "rm src/**/*.rst(D)",
                "setopt globdots; rm src/**/*.rst",
                "setopt extended_glob; rm src/a/b/^*.py",
                "rm (todo|other).txt",
                "rm take<1-9>.wav",
                "f='my notes.org'; rm $f",
                "f='todo.txt x.csv'; rm ${=f}",
                "files=(todo.txt x.csv); rm $files",
                "f=lib/todo.md; rm ${f:t:r}.txt",
                "f=lib/todo.txt; rm $f:t",
                'rm ${(f)"$(ls *.csv)"}',
                "for f (*.csv) rm $f",
                "foreach f (*.csv) rm $f; end",
                "if [[ -f todo.txt ]] { rm todo.txt } else { true }",
                "{ true } always { rm todo.txt }",
                "repeat 1 rm todo.txt",
                "() { rm todo.txt }",
                "=rm todo.txt",
                "cp todo.txt *.none scripts; rm todo.txt",
                "true >! todo.txt",
                "true >&todo.txt",
                "files=(todo.txt none); rm $files[1]",
                "files=(none todo.txt); rm ${files[-1]}",
                "noglob find . -name *.txt -delete",
            )
        ),
        ("bash", "zsh -c 'rm src/**/*.txt'"),
        ("bash", "shopt -s globstar; rm src/**/*.txt"),
        ("bash", "rm src/[id].tsx"),
        ("bash", "true >& todo.txt"),
        ("bash", 'files=(none todo.txt); rm "${files[1]}"'),
        ("zsh", "bash -c 'f=\"todo.txt x.csv\"; rm $f'"),
    ],
)
def test_what_the_shell_would_destroy_is_held(evening, shell, command):
    assert decision_and_loss(evening(SETUP, DENY, shell), command) == ("deny", True)


@pytest.mark.parametrize(
    ("shell", "command"),
    [
        ("zsh", "rm -f src/**/*.pyc"),
        ("zsh", "files=(none todo.txt); rm -f $files[1] >&2"),
        ("zsh", "rm -f src/**/*.rst"),
        ("zsh", "rm -rf src/a/*(.N)"),
        ("zsh", "f='todo.txt x.csv'; rm -f $f"),
        ("zsh", "noglob rm -f *.csv"),
        ("zsh", "for f (*.csv) wc -l $f"),
        ("zsh", "bash -c 'rm -f src/**/*.txt'"),
        ("bash", "rm -f src/**/*.txt"),
        ("zsh", "cp todo.txt *.none scripts && rm todo.txt"),
    ],
)
def test_what_it_would_not_is_let_through(evening, shell, command):
    assert decision_and_loss(evening(SETUP, DENY, shell), command) == ("allow", False)


def test_a_file_outside_the_project_that_only_zsh_reaches_comes_back(evening):
    night = evening(SETUP, shell="zsh")
    before = night.work()
    assert night.take("rm ~/data/**/*.txt").verdict == "DIVERGED"
    night.restore_last()
    assert night.work() == before


@pytest.mark.parametrize(
    "text",
    ["for f (a) touch made", "for f (a) true }; touch made; {", "for f ($(touch made)) true", "repeat 1 : >made"],
)
def test_reading_runs_nothing(workspace, monkeypatch, text):
    monkeypatch.chdir(workspace)
    parse(text, dialect=ZSH)
    assert not any(workspace.iterdir())


def test_a_script_is_read_by_its_first_line(workspace):
    (workspace / "tidy").write_text("#!/usr/bin/env zsh\nrm **/*.txt\n")
    assert parse_in("./tidy", str(workspace), run_by="bash")[-1].arguments[0].pattern == "**/*.txt"


@pytest.mark.parametrize(
    ("system", "run_by", "env", "expected"),
    [
        ("linux", "", {"SHELL": "/usr/bin/zsh"}, ZSH),
        ("darwin", "", {"SHELL": "/bin/bash"}, BASH),
        ("darwin", "bash", {"SHELL": "/bin/zsh"}, BASH),
        ("darwin", "", {"SHELL": "/opt/homebrew/bin/fish"}, ZSH),
        ("linux", "", {"SHELL": "/bin/bash", "CLAUDE_CODE_SHELL": "zsh"}, ZSH),
        ("linux", "", {}, BASH),
    ],
)
def test_which_shell_it_is(monkeypatch, system, run_by, env, expected):
    monkeypatch.setattr("anchorwatch.model.platform.NAME", system)
    assert agents_dialect(run_by, env) == expected
