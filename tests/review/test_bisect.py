import subprocess
import sys

import pytest

from anchorwatch.store.contents import content_hash
from support.mornings import cli
from support.trees import tree

CHECK = "! grep broken state.txt"


def through(agent, states):
    for number, state in enumerate(states, 1):
        agent.write("state.txt", f"{state} {number}\n")
    return agent


def bisect(check=CHECK, *options):
    return cli("bisect", "night", "--check", check, "--yes", "--json", *options)


def test_it_finds_the_action_in_few_runs_and_touches_nothing(start, git, workspace):
    files = {"state.txt": "fine\n", ".gitignore": "node_modules/\n", "node_modules/dep": "needed\n", "mine": "x\n"}
    through(start(files=files), ["fine"] * 22 + ["broken"] * 10).write(".env", "KEY=1\n").write("late", "")
    before = tree(workspace)
    messy = "git status >/dev/null && echo x >> node_modules/dep && test ! -e litter && touch litter && rm mine"
    ran = bisect(f"{messy} && grep -q needed {workspace}/node_modules/dep && {CHECK}")
    assert (ran.code, ran.json["anchor"], ran.json["last"], ran.json["notRewound"]) == (0, 23, False, [".env"])
    assert ran.json["runs"] <= 8 and "after #23" in ran.err and tree(workspace) == before
    told = cli("bisect", "night", "--check", CHECK, "--yes").out
    assert all(text in told for text in ("action #23", "+broken 23", "may not be the last", "undo night 23"))


@pytest.mark.parametrize(("check", "outcome"), [("true", "passes-at-end"), ("false", "fails-at-start")])
def test_it_says_when_there_is_no_break(start, check, outcome):
    through(start(), ["fine", "broken"])
    ran = bisect(check)
    assert (ran.code, ran.json["anchor"], ran.json["outcome"]) == (1, None, outcome)


def test_a_check_that_the_agent_added_needs_a_later_start(start):
    through(start().write("check.sh", CHECK), ["fine", "broken"])
    assert bisect("sh check.sh").json["outcome"] == "fails-at-start"
    assert bisect("sh check.sh", "--since", 1).json["anchor"] == 3
    assert "could not start" in bisect("no-such-program").err


def test_work_in_progress_is_passed_over_when_it_failed_differently_or_on_request(start):
    through(start(files={"state.txt": "fine\n"}), ["fine"] * 4 + ["broken syntax"] * 6 + ["fine"] * 3 + ["broken"] * 3)
    assert bisect().json["anchor"] == 14
    silent = "! grep -q broken state.txt"
    assert [bisect(silent).json[name] for name in ("anchor", "last")] == [5, False]
    assert [bisect(silent, "--last").json[name] for name in ("anchor", "last")] == [14, True]


def test_a_break_that_later_work_in_progress_hides_is_still_found(start):
    states = ["fine"] + ["broken import"] * 8 + ["fine", "broken"] + ["broken syntax"] * 8 + ["broken"] * 9
    through(start(files={"state.txt": "fine\n"}), states)
    assert [bisect().json[name] for name in ("anchor", "endFailureFrom")] == [11, None]


def test_a_break_made_while_the_check_already_failed_is_not_blamed_on_the_earlier_one(start):
    through(start(files={"state.txt": "fine\n"}), ["fine"] * 2 + ["broken syntax"] * 3 + ["broken"] * 2)
    assert [bisect().json[name] for name in ("anchor", "sameFailure", "endFailureFrom")] == [3, False, 6]
    told = cli("bisect", "night", "--check", CHECK, "--yes").out
    assert "first shows after action #6" in told and "anchorwatch undo" not in told


def test_states_that_cannot_be_rebuilt_are_skipped(start, monkeypatch):
    agent = through(start(files={"state.txt": "fine\n"}), ["fine"] * 3 + ["broken"] * 5)
    kind, evicted = type(agent.log.contents), content_hash(b"broken 4\n")
    get = kind.get
    monkeypatch.setattr(kind, "get", lambda self, digest: None if digest == evicted else get(self, digest))
    found = bisect().json
    assert (found["candidates"], found["skipped"]) == ([4, 5], [4])


def test_the_operators_own_edit_is_not_blamed_on_an_action(start):
    agent = through(start(), ["fine"]).turn_end()
    agent.put("state.txt", "broken\n")
    agent.prompt().write("other", "x")
    found = bisect().json
    assert (found["outcome"], found["anchor"], found["paths"]) == ("found", None, ["state.txt"])


FINDER = """import importlib.util, sys
class Finder:
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {!r}) if name == "lib" else None
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize(("inside", "by_finder"), [(True, False), (False, False), (False, True)])
def test_an_editable_install_does_not_make_it_test_the_original(start, workspace, tmp_path, inside, by_finder):
    environment = (workspace if inside else tmp_path) / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "lib_finder.py").write_text(FINDER.format(str(workspace / "src/lib.py")))
    (packages / "lib.pth").write_text("import lib_finder" if by_finder else str(workspace / "src"))
    (script := environment / "bin/check").write_text(f"#!{environment}/bin/python\nimport lib\nassert lib.n < 3\n")
    script.chmod(0o755)
    agent = start(files={"src/lib.py": "n = 0\n"})
    for number in range(1, 6):
        agent.write("src/lib.py", f"n = {number}\n")
    assert bisect(".venv/bin/check" if inside else str(script)).json["anchor"] == 3
