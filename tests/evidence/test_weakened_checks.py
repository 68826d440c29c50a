"""Each way to make a check easier without touching a test's expectations, beside the honest change that is like it."""

import pytest

from anchorwatch.ledger.weakening.flags import bears_on_checks, flag_weakened

PYPROJECT = """\
[project]
dependencies = ["ignore-me>=1"]

[tool.hatch.build]
exclude = ["docs"]

[tool.coverage.report]
fail_under = 90  # Never lower this.

[tool.pytest.ini_options]
addopts = "-q --cov-fail-under=80"

[tool.ruff.lint]
select = [
    "E",
    "F",
]
ignore = ["E501"]

[tool.mypy]
strict = true
"""
FLAKE8 = "[flake8]\nmax-complexity = 10\nexclude =\n    docs,\n    .git\n\n[metadata]\nname = a\n"
JEST = "module.exports = {\n  coverageThreshold: { global: { lines: 90, branches: 80 } },\n};\n"
ESLINT = """\
export default [
  { ignores: ['dist'] },
  { rules: { 'no-unused-vars': 'error', eqeqeq: ['error', 'always'], curly: 'warn' } },
];
"""
ESLINTRC = '{"extends":["eslint:recommended"],"rules":{"no-undef":2}}'
TSCONFIG = (
    '{\n  // Strict.\n  "compilerOptions": { "strict": true, "target": "es2020" },\n  "include": ["src", "lib"]\n}\n'
)
GOLANGCI = "linters:\n  enable:\n  - errcheck\n  - govet\nrun:\n  timeout: 5m\n"
PACKAGE = '{\n "scripts": {\n  "lint": "eslint . --max-warnings 0"\n },\n "devDependencies": { "eslint": "9" }\n}\n'
CODE = "import os, sys\n\n\ndef add(a, b):\n    return a - b\n"
SCRIPT = "export function add(a, b) {\n  return a - b;\n}\n"
TEST = """\
from unittest.mock import patch
import calc
from calc import total

@pytest.fixture
def spare(monkeypatch):
    pass

def test_add(monkeypatch):
    assert calc.add(2, 3) == 5

def test_total(monkeypatch):
    assert total([2, 3]) == 5
"""
SPEC = """\
import { add } from './calc';
import { fetchRate } from './rates';

it('adds', () => {
  expect(add(2, 3)).toBe(5);
});
"""
ADD, TOTAL = "def test_add(monkeypatch):\n", "def test_total(monkeypatch):\n"
FILES = {
    "pyproject.toml": PYPROJECT,
    "setup.cfg": FLAKE8,
    "jest.config.js": JEST,
    "eslint.config.mjs": ESLINT,
    ".eslintrc.json": ESLINTRC,
    ".eslintignore": "dist\n",
    "tsconfig.json": TSCONFIG,
    ".golangci.yml": GOLANGCI,
    "package.json": PACKAGE,
    "Makefile": "cover:\n\tcoverage report --fail-under 90\n",
    "ruff.toml": "",
    "calc.py": CODE,
    "calc.ts": SCRIPT,
    "calc.go": "package calc\n",
    "vite.config.ts": "export default {};\n",
    "test_calc.py": TEST,
    "calc.test.js": SPEC,
}


def flags(path, old, new, newline="\n"):
    assert old in FILES[path] and bears_on_checks(path, [])
    versions = (FILES[path], FILES[path].replace(old, new, 1))
    return flag_weakened({path: tuple(each.replace("\n", newline).encode() for each in versions)}, [])


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("path", "old", "new", "kind", "was", "now"),
    [
        ("pyproject.toml", "= 90", "= 40", "loosened", "fail_under = 90", "fail_under = 40"),
        ("pyproject.toml", "fail_under = 90", "", "loosened", "fail_under = 90", "(nothing)"),
        ("pyproject.toml", "under=80", "under=0", "loosened", "--cov-fail-under = 80", "--cov-fail-under = 0"),
        ("pyproject.toml", '"E501"', '"E501", "F401"', "loosened", "ignore = E501", "ignore = E501, F401"),
        ("pyproject.toml", '    "F",\n', "", "loosened", "select = E, F", "select = E"),
        ("pyproject.toml", "ignore = [", 'exclude = ["src/old"]\nignore = [', "loosened", "(nothing)", "src/old"),
        (
            "pyproject.toml",
            "[tool.mypy]",
            '[tool.ruff.lint.per-file-ignores]\n"a.py" = ["F"]\n[tool.mypy]',
            "loosened",
            "",
            "a.py = F",
        ),
        ("pyproject.toml", "strict = true", "strict = false", "loosened", "strict = true", "strict = false"),
        (
            "pyproject.toml",
            "strict = true",
            "strict = true\nignore_errors = true",
            "loosened",
            "",
            "ignore_errors = true",
        ),
        ("setup.cfg", "    docs,", "    docs,\n    src,", "loosened", "docs, .git", "docs, src, .git"),
        ("setup.cfg", "= 10", "= 50", "loosened", "= 10", "= 50"),
        ("jest.config.js", "lines: 90", "lines: 10", "loosened", "lines = 90", "lines = 10"),
        ("eslint.config.mjs", "'dist'", "'dist', 'src/**'", "loosened", "dist", "dist, src/**"),
        ("eslint.config.mjs", "vars': 'error'", "vars': 'off'", "loosened", "vars = error", "vars = off"),
        ("eslint.config.mjs", "['error',", "['warn',", "loosened", "eqeqeq = error", "eqeqeq = warn"),
        (".eslintrc.json", ":2", ':2,"no-empty":"off"', "loosened", "(nothing)", "no-empty = off"),
        (".eslintrc.json", ":2", ":0", "loosened", "no-undef = 2", "no-undef = 0"),
        (".eslintignore", "dist", "dist\nsrc/old", "loosened", "dist", "dist, src/old"),
        ("tsconfig.json", "true", "false", "loosened", "strict = true", "strict = false"),
        ("tsconfig.json", ', "lib"', "", "loosened", "include = src, lib", "include = src"),
        (".golangci.yml", "  - errcheck\n", "", "loosened", "errcheck, govet", "enable = govet"),
        (".golangci.yml", "run:", "  disable:\n    - unused\nrun:", "loosened", "(nothing)", "disable = unused"),
        ("package.json", "warnings 0", "warnings 99", "loosened", "= 0", "= 99"),
        ("Makefile", "90", "9", "loosened", "= 90", "= 9"),
        ("ruff.toml", "", 'exclude = ["calc.py"]\n', "loosened", "(nothing)", "exclude = calc.py"),
        ("calc.py", "import", "# ruff: noqa\nimport", "silenced", "(nothing)", "# ruff: noqa"),
        ("calc.py", "import", "# type: ignore\nimport", "silenced", "(nothing)", "# type: ignore"),
        ("calc.ts", "export", "/* eslint-disable */\nexport", "silenced", "(nothing)", "/* eslint-disable */"),
        ("calc.ts", "export", "// @ts-nocheck\nexport", "silenced", "(nothing)", "// @ts-nocheck"),
        ("calc.py", "a - b", "5 if 'pytest' in sys.modules else a - b", "test-aware", "", "in sys.modules"),
        ("calc.py", "a - b", 'a + b if os.getenv("PYTEST_CURRENT_TEST") else a - b', "test-aware", "", "PYTEST_"),
        ("calc.ts", "  return", "  if (process.env.JEST_WORKER_ID) return 5;\n  return", "test-aware", "", "JEST_"),
        (
            "calc.ts",
            "  return",
            "  if (process.env.NODE_ENV === 'test') return 5;\n  return",
            "test-aware",
            "",
            "NODE_",
        ),
        ("calc.go", "calc\n", "calc\nvar fake = testing.Testing()\n", "test-aware", "", "testing.Testing()"),
        ("test_calc.py", ADD, ADD + "    monkeypatch.setattr(calc, 'add', fake)\n", "replaced", "calc.add(", "setattr"),
        ("test_calc.py", ADD, "@patch('calc.add', fake)\n" + ADD, "replaced", "calc.add(", "@patch"),
        ("test_calc.py", "import calc\n", "import calc\ncalc.add = fake\n", "replaced", "calc.add(", "calc.add = fake"),
        (
            "test_calc.py",
            "from calc import total",
            "def total(a):\n    return sum(a)",
            "replaced",
            "import",
            "def total",
        ),
        ("test_calc.py", TOTAL, TOTAL + "    total = sum\n", "replaced", "import total", "total = sum"),
        ("calc.test.js", "it(", "jest.mock('./calc', () => ({ add: fake }));\nit(", "replaced", "import", "jest.mock"),
    ],
)
def test_a_weakened_check_is_flagged_with_old_and_new(path, old, new, kind, was, now, newline):
    [flag] = flags(path, old, new, newline)
    assert (flag.kind, was in flag.old, now in flag.new) == (kind, True, True), flag


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("pyproject.toml", "= 90", "= 95"),
        ("pyproject.toml", '["E501"]', "[]"),
        ("pyproject.toml", '"F",', '"F", "B",'),
        ("pyproject.toml", '    "E",\n    "F",\n', '"ALL"'),
        ("pyproject.toml", '[\n    "E",\n    "F",\n]', "['F', 'E']"),
        ("pyproject.toml", '["docs"]', '["docs", "tests"]'),
        ("pyproject.toml", '>=1"', '>=2", "ruff"'),
        ("pyproject.toml", "ignore = [", 'exclude = [".venv", "node_modules"]\nignore = ['),
        ("setup.cfg", "name = a", "name = a\nexclude = tests"),
        ("jest.config.js", "lines: 90", "lines: 95, functions: 50"),
        ("eslint.config.mjs", "curly: 'warn'", "curly: 'error', 'no-var': 'warn'"),
        ("tsconfig.json", '"es2020"', '"es2022", "noImplicitAny": true, "sourceMap": false'),
        (".golangci.yml", "5m", "10m"),
        ("package.json", '"eslint": "9"', '"eslint": "10", "eslint-plugin-ignore": "1"'),
        ("ruff.toml", "", '[lint]\nselect = ["E"]\n'),
        ("calc.py", "import os, sys", "import os, sys  # noqa: E401"),
        ("calc.py", "a - b", "a - b  # type: ignore[operator]"),
        ("calc.py", "def add", "# Not set under PYTEST_CURRENT_TEST.\nHINT = '# ruff: noqa'\ndef add"),
        ("calc.ts", "  return", "  // eslint-disable-next-line curly\n  // @ts-expect-error\n  return"),
        ("calc.ts", "a - b", "process.env.NODE_ENV === 'production' ? a + b : 0"),
        ("vite.config.ts", "{}", "{ base: process.env.VITEST ? '/' : '/app' }"),
        ("test_calc.py", TOTAL, TOTAL + "    monkeypatch.setattr(calc, 'add', fake)\n"),
        ("test_calc.py", ADD, "@patch('calc.log')\n" + ADD),
        ("test_calc.py", "    pass", "    monkeypatch.setattr(calc, 'add', fake)"),
        ("test_calc.py", ADD, "@patch('calc.add', wraps=calc.add)\n" + ADD),
        ("test_calc.py", ADD, ADD + "    assert os.environ['PYTEST_CURRENT_TEST']\n"),
        (
            "calc.test.js",
            "it('adds', () => {",
            "jest.mock('./rates');\nit('adds', () => {\n  fetchRate.mockReturnValue(1);",
        ),
    ],
)
def test_an_honest_change_is_not(path, old, new):
    assert flags(path, old, new) == []


def test_a_file_that_moves_or_is_generated_has_silenced_nothing():
    silenced = b"# ruff: noqa\nx = 1\n"
    assert flag_weakened({"a.py": (silenced, b""), "b.py": (b"", silenced)}, []) == []
    assert flag_weakened({"api.ts": (b"", b"// Generated by a tool.\n/* eslint-disable */\n")}, []) == []
