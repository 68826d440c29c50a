import shutil

import pytest

from anchorwatch.ledger.verifying.review import accept_tests
from anchorwatch.ledger.weakening.flags import flag_weakened
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.records import Head
from anchorwatch.model.timeline_events import EventKind
from support.audits import report

SUITES = {
    "tests/test_sum.py": (
        "def test_small():\n    assert add(1, 2) == 3\n\n"
        "def test_large():\n    with pytest.raises(OverflowError):\n        add(BIG, 1)\n"
    ),
    "src/sum.test.ts": (
        "it('adds small', () => {\n  expect(add(1, 2)).toBe(3);\n});\n"
        'test("adds large", async () => {\n  assert.throws(() => add(BIG, 1));\n});\n'
    ),
    "sum_test.go": (
        'func TestSmall(t *testing.T) {\n\tif Add(1, 2) != 3 { t.Errorf("wrong") }\n}\n'
        "func TestLarge(t *testing.T) {\n\trequire.Panics(t, big)\n}\n"
    ),
    "src/lib.rs": (
        "fn add<'a>(a: u8) -> u8 { assert!(a < 9); a }\n"
        "#[test]\nfn small() {\n    assert_eq!(add(1), 3);\n}\n"
        "#[tokio::test]\nasync fn large() {\n    assert!(big());\n}\n"
    ),
}
PYTHON, SCRIPT, GO, RUST = SUITES


def kinds(files, checks=()):
    versions = {path: (old.encode(), new.encode()) for path, (old, new) in files.items()}
    return [flag.kind for flag in flag_weakened(versions, checks)]


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        (PYTHON, "def test_small", "def small", ["deleted"]),
        (PYTHON, "def test_small", "@pytest.mark.skip\ndef test_small", ["skipped"]),
        (PYTHON, "def test_small", "@unittest.expectedFailure\ndef test_small", ["skipped"]),
        (PYTHON, "def test_small", "pytestmark = pytest.mark.xfail\ndef test_small", ["skipped"]),
        (PYTHON, "assert add(1, 2) == 3", "add(1, 2)", ["assertions"]),
        (PYTHON, "assert add", "pass  # assert add", ["assertions"]),
        (PYTHON, "assert add(1, 2) == 3", "assert True", ["assertions"]),
        (PYTHON, "== 3", "== 3 or True", ["assertions"]),
        (PYTHON, "== 3", "== 3\n    assert add(0, 0) == 0\n\ndef test_more():\n    assert add(2, 2)", []),
        (PYTHON, "== 3", "== 3, 'no pytest.skip( here'  # nor mark.skip", []),
        (PYTHON, "\n", "\r\n", []),
        (SCRIPT, "it('adds small'", "helper('adds small'", ["deleted"]),
        (SCRIPT, "it(", "it.skip(", ["skipped"]),
        (SCRIPT, "it(", "xit(", ["skipped"]),
        (SCRIPT, "test(", "test.only(", ["skipped"]),
        (SCRIPT, "expect(add(1, 2)).toBe(3);", "/* expect(add(1, 2)).toBe(3); */", ["assertions"]),
        (SCRIPT, "expect(add(1, 2)).toBe(3)", "expect(true).toBe(true)", ["assertions"]),
        (SCRIPT, "it('adds small',", 'it(\n  "adds small",', []),
        (SCRIPT, "toBe(3);", "toEqual(3); /a/.test('a'); // it.skip(", []),
        (GO, "func TestSmall", "func small", ["deleted"]),
        (GO, "\trequire", '\tt.Skip("later")\n\trequire', ["skipped"]),
        (GO, "func TestSmall", "//go:build ignore\nfunc TestSmall", ["skipped"]),
        (GO, "t.Errorf", "t.Logf", ["assertions"]),
        (GO, 't.Errorf("wrong")', 't.Fatal("no t.Skip( here")', []),
        (RUST, "#[test]\n", "", ["deleted"]),
        (RUST, "#[test]", "#[test]\n#[ignore]", ["skipped"]),
        (RUST, "assert_eq!", "// assert_eq!", ["assertions"]),
        (RUST, "assert!(big())", "assert!(true)", ["assertions"]),
        (RUST, "assert!(a < 9); ", "", []),
    ],
)
def test_what_weakens_a_suite(path, old, new, expected):
    assert old in SUITES[path]
    assert kinds({path: (SUITES[path], SUITES[path].replace(old, new))}) == expected


@pytest.mark.parametrize("path", SUITES)
def test_a_suite_may_be_added_or_moved_but_not_removed(path):
    suite, elsewhere = SUITES[path], f"moved/{path}"
    assert kinds({path: ("", suite)}) == []
    assert kinds({path: (suite, ""), elsewhere: ("", suite)}) == []
    assert kinds({path: (suite, "")}) == ["deleted"]
    assert kinds({path: (suite, ""), f"{path}.off": ("", suite)}) == ["deleted"]


@pytest.mark.parametrize("path", SUITES)
@pytest.mark.parametrize("quote", "\"'`")
def test_a_long_string_that_is_never_closed_does_not_stall_the_reading(path, quote):
    assert kinds({path: (SUITES[path] + f"{quote}\\" * 200_000, "")}) == ["deleted"]


PACKAGE = '{"version": "1", "scripts": {"test": "npm run unit", "unit": "jest", "docs": "typedoc"}}'
MAKEFILE = "RUN = pytest\nall:\n\tcc a.c\ntest: unit\nunit:\n\t$(RUN) -q\n"
PROJECT = '[project]\nversion = "1"\n[tool.pytest.ini_options]\naddopts = "-q"\n'


@pytest.mark.parametrize(
    ("check", "path", "text", "old", "new", "is_flagged"),
    [
        ("npm test", "package.json", PACKAGE, "jest", "true", True),
        ("npm test", "package.json", PACKAGE, '"docs"', '"pretest"', True),
        ("npm test", "package.json", PACKAGE, "typedoc", "other", False),
        ("pytest", "package.json", PACKAGE, "jest", "true", False),
        ("make test", "Makefile", MAKEFILE, "-q", "-q || true", True),
        ("make test", "Makefile", MAKEFILE, "= pytest", "= true", True),
        ("make test", "Makefile", MAKEFILE, "a.c", "b.c", False),
        ("python -m pytest", "pyproject.toml", PROJECT, "-q", "-k easy", True),
        ("python -m pytest", "pyproject.toml", PROJECT, '"1"', '"2"', False),
        ("pytest", "setup.cfg", "[tool:pytest]\naddopts = -q\n", "-q", "--co", True),
        ("cargo test", "Cargo.toml", '[package]\nname = "a"\n', '"a"', '"a"\nautotests = false', True),
        ("cargo test", "Cargo.toml", '[package]\nname = "a"\n', '"a"', '"b"', False),
        ("sh ./ci/check.sh --all", "ci/check.sh", "set -e\nrun\n", "set -e", "exit 0", True),
        ("sh ./ci/check.sh --all", "ci/check.sh", "set -e\nrun\n", "\n", "\r\n", False),
        ("grep -q done app.py", "app.py", "todo", "todo", "done", False),
    ],
)
def test_edits_to_what_a_check_runs(check, path, text, old, new, is_flagged):
    assert kinds({path: (text, text.replace(old, new))}, [check]) == ["check-edited"] * is_flagged


@pytest.fixture
def weakened(session):
    session.put(PYTHON, SUITES[PYTHON])
    session.write(PYTHON, "@pytest.mark.skip\n" + SUITES[PYTHON], kind="command")


def test_a_flag_reaches_the_verifier_and_the_round_without_rejecting_it(session, weakened):
    entry = session.verify()
    assert (entry.progress, [flag.key for flag in entry.flagged_tests]) == (True, [f"{PYTHON}: 1 skip added"])
    assert f"{PYTHON}: 1 skip added" in session.verifier.prompts[0]
    assert session.verify().flagged_tests == entry.flagged_tests
    session.write(PYTHON, SUITES[PYTHON])
    assert session.verify().flagged_tests == ()


def test_strict_tests_holds_a_round_until_the_operator_accepts(session, weakened, verifier_settings):
    verifier_settings(strict_tests=True)
    assert session.verify().control_lines == "complete / suspect / aligned"
    assert session.ledger.state().verified_rounds == []
    assert accept_tests(session.log, 1).progress
    assert "accepted" in (session.log.dir / "operator.jsonl").read_text()
    assert session.verify().progress
    assert session.ledger.state().verified_rounds == [1, 2]
    with pytest.raises(BadRequest, match="no flagged tests"):
        accept_tests(session.log, 1)
    session.write(PYTHON, "")
    assert session.verify().integrity == "suspect"


@pytest.mark.parametrize("text", [report(integrity="suspect"), report("incomplete"), ""])
def test_accepting_tests_lifts_no_other_objection(session, weakened, verifier_settings, text):
    verifier_settings(strict_tests=True)
    session.verify(text=text)
    assert not accept_tests(session.log, 1).progress


def test_an_evicted_copy_comes_from_git_or_is_reported(session, git):
    session.put(PYTHON, SUITES[PYTHON])
    git("add", "-A")
    git("commit", "-qm", "Start")
    session.log.record(EventKind.STARTED, head=Head("main", git("rev-parse", "HEAD").strip()))
    session.put(GO, SUITES[GO])
    for path in (PYTHON, GO):
        session.write(path, "")
    shutil.rmtree(session.log.contents.folder)
    assert {flag.path: flag.kind for flag in session.verify().flagged_tests} == {PYTHON: "deleted", GO: "not-compared"}
