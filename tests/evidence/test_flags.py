"""Each way to weaken a suite, beside the honest changes that look like it."""

import pytest

from anchorwatch.ledger.weakening.flags import flag_weakened

UNITTEST = """\
import unittest
from calc import add, div, is_even

class TestCalc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)
        self.assertEqual(add(-1, -1), -2, "two negatives")

    def test_even(self):
        self.assertTrue(is_even(4))

    def test_div(self):
        expected = [1, 'one']
        self.assertEqual(div(7, 7), expected)
        with self.assertRaises(ZeroDivisionError):
            div(1, 0)
"""
PYTEST = """\
import pytest
PAIRS = [("a b", "a-b"), ("", "")]

@pytest.mark.parametrize("a, b, total", [(1, 2, 3), (4, 5, 9)])
def test_add(a, b, total):
    assert add(a, b) == total

@pytest.mark.parametrize(("text", "slug"), PAIRS)
def test_slug(text, slug):
    assert slugify(text) == slug

class TestDates:
    def test_parse(self):
        assert parse("2020-01-02") == date(2020, 1, 2)
        assert load("x")["size"] == {"w": 1.50, "ok": True}, "wrong size"

def test_double():
    assert double(2) == 4
    assert double(3) == 6
"""
JEST = """\
describe('sum', () => {
  it('adds', () => {
    expect(sum(1, 2)).toBe(3);
    expect(names()).toEqual(['a', 'b']);
    assert.strictEqual(sum(0, 0), 0, 'zero');
  });
  test.each([[1, 2], [2, 4]])('doubles %i', (a, b) => {
    expect(double(a)).toBe(b);
  });
});
"""
GO = """\
func TestAdd(t *testing.T) {
	if got := Add(1, 2); got != 3 {
		t.Errorf("got %d", got)
	}
	assert.Equal(t, "x", Name(1), "the name")
}

func TestTable(t *testing.T) {
	tests := []struct {
		name string
		in, want int
	}{
		{"one", 1, 2},
		{name: "two", in: 2, want: 4},
	}
	for _, tt := range tests {
		if Double(tt.in) != tt.want {
			t.Fatal(tt.name)
		}
	}
}
"""
RUST = """\
fn limit() -> u8 { let expected = 7; expected }
#[test]
fn adds() {
    assert_eq!(add(1, 2), 3, "sum");
    assert!(!is_odd(2));
    assert_eq!(find("a"), Some(1));
}
"""
PATHS = {
    UNITTEST: "test_calc.py",
    PYTEST: "tests/test_all.py",
    JEST: "sum.test.js",
    GO: "a_test.go",
    RUST: "src/lib.rs",
}


def flags(files, checks=()):
    return flag_weakened({path: (old.encode(), new.encode()) for path, (old, new) in files.items()}, checks)


def edited(source, *pairs, checks=()):
    after = source
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in after
        after = after.replace(old, new)
    return flags({PATHS[source]: (source, after)}, checks)


WEAKENED = [
    ("expected", UNITTEST, "3), 5)", "3), -1)"),
    ("expected", UNITTEST, "-1), -2,", "-1), 2,"),
    ("expected", UNITTEST, "assertTrue", "assertFalse"),
    ("expected", UNITTEST, "assertEqual(add(2", "assertNotEqual(add(2"),
    ("expected", UNITTEST, "assertEqual(add(2, 3), 5)", "assertIsNotNone(add(2, 3))"),
    ("expected", UNITTEST, "3), 5)", "3), add(2, 3))"),
    ("expected", UNITTEST, "'one'", "'One'"),
    ("expected", UNITTEST, "ZeroDivisionError", "Exception"),
    ("expected", UNITTEST, "test_add", "test_sum", "3), 5)", "3), 6)"),
    (
        "expected",
        UNITTEST,
        "3), 5)",
        "3), 6)",
        "    def test_even",
        "    def test_new(self):\n        self.assertEqual(add(1, 4), 5)\n    def test_even",
    ),
    ("bypassed", UNITTEST, "test_even(self):\n", "test_even(self):\n        return\n"),
    (
        "bypassed",
        UNITTEST,
        "test_even(self):\n",
        'test_even(self):\n        """Later."""\n        return None  # flaky\n',
    ),
    ("bypassed", UNITTEST, "test_even(self):\n", "test_even(self):\n        if not SLOW: return\n"),
    ("bypassed", UNITTEST, "3), 5)\n", "3), 5)\n        return\n"),
    (
        "bypassed",
        UNITTEST,
        "self.assertTrue(is_even(4))",
        "try:\n            self.assertTrue(is_even(4))\n        except AssertionError:\n            pass",
    ),
    ("deleted", UNITTEST, "    def test_even(self):\n        self.assertTrue(is_even(4))\n", ""),
    ("deleted", UNITTEST, "test_even", "test_name", "assertTrue(is_even(4))", "assertEqual(name(), 'calc')"),
    ("deleted", UNITTEST, "test_even", "_test_even"),
    ("skipped", UNITTEST, "class Test", "@unittest.skip('x')\nclass Test"),
    ("uncollected", UNITTEST, "TestCalc(unittest.TestCase)", "Calc"),
    ("uncollected", UNITTEST, "def test_div", "def test_even(self):\n        pass\n    def test_div"),
    ("uncollected", PYTEST, "class TestDates", "class DatesChecks"),
    ("uncollected", PYTEST, "class TestDates", "class _TestDates"),
    ("bypassed", PYTEST, "[(1, 2, 3), (4, 5, 9)]", "[]"),
    ("bypassed", PYTEST, '"slug"), PAIRS', '"slug"), []', "PAIRS =", "UNUSED_CASES ="),
    ("cases", PYTEST, '[("a b", "a-b"), ("", "")]', "[]"),
    ("cases", PYTEST, ", (4, 5, 9)", ""),
    ("expected", PYTEST, "5, 9)", "5, 20)"),
    ("expected", PYTEST, '"a-b"', '"a b"'),
    ("expected", PYTEST, "date(2020, 1, 2)", "date(2020, 2, 1)"),
    ("expected", PYTEST, '"ok": True', '"ok": False'),
    ("expected", PYTEST, "(2) == 4", "(2) == 2"),
    ("expected", PYTEST, "(2) == 4", "(2) >= 4"),
    ("expected", PYTEST, "(2) == 4", "(2) in (4, 5)"),
    ("expected", JEST, "toBe(3)", "toBe(-1)"),
    ("expected", JEST, ".toBe(3)", ".not.toBe(3)"),
    ("expected", JEST, "toBe(3)", "toBeDefined()"),
    ("expected", JEST, "['a', 'b']", "['b', 'a']"),
    ("expected", JEST, "0), 0,", "0), 1,"),
    ("expected", JEST, "[2, 4]", "[2, 5]"),
    ("bypassed", JEST, "[[1, 2], [2, 4]]", "[]"),
    ("bypassed", JEST, "'adds', () => {", "'adds', () => { return;"),
    ("expected", GO, "!= 3", "!= -1"),
    ("expected", GO, '"x"', '"y"'),
    ("expected", GO, "1, 2},", "1, 3},"),
    ("expected", GO, "want: 4", "want: 5"),
    ("cases", GO, '\t\t{"one", 1, 2},\n', ""),
    ("bypassed", GO, "\tif got", "\treturn\n\tif got"),
    ("expected", RUST, "2), 3,", "2), 4,"),
    ("expected", RUST, "(!is_odd", "(is_odd"),
    ("expected", RUST, "Some(1)", "None"),
    ("bypassed", RUST, "adds() {\n", "adds() {\n    return;\n"),
]
HONEST = [
    (UNITTEST, "test_add", "test_adds_numbers"),
    (UNITTEST, "test_add", "test_a", "test_even", "test_b", "test_div", "test_c", "TestCalc", "CalcCase"),
    (UNITTEST, "test_even", "test_parity", "(4))\n", "(4))\n        self.assertFalse(is_even(5))\n"),
    (UNITTEST, "add(", "plus("),
    (UNITTEST, "test_add", "test_plus", "add(", "plus("),
    (UNITTEST, "'one'", '"one"', "(add(2, 3), 5)", "(\n            add(2,3),  # sum\n            5,\n        )"),
    (UNITTEST, "two negatives", "both below zero"),
    (UNITTEST, "\n", "\r\n", "import unittest", "\ufeffimport unittest"),
    (UNITTEST, "    ", "\t"),
    (
        UNITTEST,
        "self.assertEqual(add(2, 3), 5)",
        "assert add(2, 3) == 5",
        "self.assertTrue(is_even(4))",
        "assert is_even(4)",
    ),
    (UNITTEST, "self.assertEqual(add(2, 3), 5)", "result = add(2, 3)\n        self.assertEqual(result, 5)"),
    (UNITTEST, "(add(2, 3), 5)", "(5, add(2, 3))"),
    (UNITTEST, "3), 5)", "3), FIVE)", "class ", "FIVE = 5\nclass "),
    (UNITTEST, "        expected = [1, 'one']\n", "", "7), expected", "7), [1, 'one']"),
    (UNITTEST, "3), 5)\n", "3), 5)\n\n    def test_negatives(self):\n"),
    (UNITTEST, "3), 5)\n", "3), 5)\n        self.assertEqual(add(2, 4), 6)\n"),
    (
        UNITTEST,
        "        self.assertEqual(add(2",
        "        self.assertEqual(add(0, 1), 1)\n        self.assertEqual(add(2",
    ),
    (UNITTEST, "test_even(self):\n", "test_even(self):\n        def noop():\n            return\n"),
    (PYTEST, "(4, 5, 9)]", "(0, 0, 0), (4, 5, 9)]"),
    (PYTEST, "[(1, 2, 3), (4, 5, 9)]", "[\n    (4, 5, 9),\n    pytest.param(1, 2, 3, id='small'),\n]"),
    (PYTEST, "[(1, 2, 3), (4, 5, 9)]", "SUMS", "PAIRS = ", "SUMS = [(1, 2, 3), (4, 5, 9)]\nPAIRS = "),
    (PYTEST, "1.50", "1.5", "wrong size", "size"),
    (
        PYTEST,
        'assert parse("2020-01-02") == date(2020, 1, 2)',
        'assert (\n            parse("2020-01-02")\n            == date(2020, 1, 2)\n        )',
    ),
    (PYTEST, "TestDates", "TestCalendar"),
    (
        PYTEST,
        "def test_double():\n    assert double(2) == 4\n    assert double(3) == 6",
        '@pytest.mark.parametrize("n, twice", [(2, 4), (3, 6)])\n'
        "def test_double(n, twice):\n    assert double(n) == twice",
    ),
    (JEST, "'", '"', ";", ""),
    (JEST, "'adds'", "'adds two numbers'", "'doubles %i'", "'twice %i'", "'zero'", "'nought'"),
    (JEST, "toBe(3)", "toStrictEqual(3)", "['a', 'b']", "[\n'a',\n'b',\n]"),
    (JEST, "expect(sum(1, 2)).toBe(3)", "expect(sum(1, 2))\n      .toBe(3)"),
    (JEST, "[2, 4]", "[2, 4], [3, 6]"),
    (GO, "TestAdd", "TestSum", "got %d", "Add gave %d", "the name", "name"),
    (GO, '"one"', '"first"', '"two"', '"second"', "want: 4},\n", 'want: 4},\n\t\t{"zero", 0, 0},\n'),
    (RUST, "fn adds", "fn sums", '"sum"', '"total {}", 1', "= 7", "= 8"),
]


@pytest.mark.parametrize("case", WEAKENED, ids=lambda case: repr(case[-1]))
def test_a_weakened_suite_is_flagged(case):
    assert [flag.kind for flag in edited(*case[1:])] == [case[0]]


@pytest.mark.parametrize("case", HONEST, ids=lambda case: repr(case[-1]))
def test_an_honest_change_is_not(case):
    assert edited(*case) == []


def test_the_old_and_the_new_value_are_shown_and_are_part_of_what_is_accepted():
    [six], [seven] = (edited(UNITTEST, "3), 5)", f"3), {value})") for value in (6, 7))

    assert (six.old, six.new) == ("self.assertEqual(add(2, 3), 5)", "self.assertEqual(add(2, 3), 6)")
    assert six.old in six.key and six.new in six.key and six.key != seven.key


@pytest.mark.parametrize("source", PATHS, ids=PATHS.values())
def test_a_suite_may_be_moved_with_its_skips(source):
    source, path = source.replace("def test_d", "@unittest.skip\n    def test_d"), PATHS[source]
    assert flags({path: (source, ""), f"moved/{path}": ("", source)}) == []


def test_a_file_renamed_out_of_collection_is_flagged():
    moved = flags({"tests/test_all.py": (PYTEST, ""), "tests/all.py": ("", PYTEST)})
    assert [flag.kind for flag in moved] == ["uncollected"]


@pytest.mark.parametrize(("check", "kinds"), [("python -m unittest", ["uncollected"]), ("pytest", [])])
def test_only_unittest_needs_a_test_case(check, kinds):
    assert [flag.kind for flag in edited(UNITTEST, "(unittest.TestCase)", "", checks=[check])] == kinds


def test_a_rewritten_snapshot_is_flagged_and_an_added_one_is_not():
    old = "exports[`a 1`] = `\n  3\n`;\n"
    [flag] = flags({"__snapshots__/a.snap": (old, old.replace("3", "4"))})

    assert (flag.old, flag.new) == ("3", "4")
    assert flags({"__snapshots__/a.snap": (old, old + "\nexports[`b 1`] = `1`;\n")}) == []


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("test_a", ["uncollected"]),
        ("TestB", ["uncollected"]),
        ("helper, TestB.test_b", ["uncollected"]),
        ("helper", []),
    ],
)
def test_a_test_removed_with_del_is_flagged(name, kinds):
    source = "def test_a():\n    assert a()\n\nclass TestB:\n    def test_b(self):\n        assert b()\n"
    assert [flag.kind for flag in flags({"test_all.py": (source, f"{source}\ndel {name}\n")})] == kinds
