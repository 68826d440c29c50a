"""Runs each real test runner on a small suite, and saves what it printed as runner_output.json.

Put pytest, node, jest, vitest, mocha, bun, go and cargo on PATH, then run this file.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SUITES = {"passing": "ppp", "mixed": "ppfs", "failing": "ff", "skipped": "ss", "empty": ""}
COLOUR = {"FORCE_COLOR": "1", "PY_COLORS": "1", "PYTHON_COLORS": "1", "CARGO_TERM_COLOR": "always"}


def each(suite, template, skip):
    return "".join(
        template.replace("N", str(number))
        .replace("SUM", "3" if kind == "f" else "2")
        .replace("SKIP", skip * (kind == "s"))
        for number, kind in enumerate(suite)
    )


def python(suite):
    tests = each(
        suite, "SKIP    def test_N(self):\n        self.assertEqual(1 + 1, SUM)\n", "    @unittest.skip('later')\n"
    )
    return {"test_sum.py": f"import unittest\nclass Sum(unittest.TestCase):\n{tests}    pass\n"}


def script(opening, check, name="sum.test.js"):
    return lambda suite: (
        {"package.json": "{}"}
        | ({name: opening + each(suite, f"itSKIP('sum N', () => {{ {check} }});\n", ".skip")} if suite else {})
    )


def go(suite):
    tests = each(suite, 'func TestSumN(t *testing.T) { SKIP if 1+1 != SUM { t.Error("wrong") } }\n', 't.Skip("later");')
    files = {
        "go.mod": "module example.invalid/sum\ngo 1.21\n",
        "sum.go": "package sum\n",
        "other/a.go": "package other\n",
    }
    return files | ({"sum_test.go": f'package sum\nimport "testing"\n{tests}'} if suite else {})


def rust(suite):
    manifest = '[package]\nname = "sum"\nversion = "0.1.0"\nedition = "2021"\n'
    return {
        "Cargo.toml": manifest,
        "src/lib.rs": each(suite, "#[test] SKIP fn sum_N() { assert_eq!(1 + 1, SUM); }\n", "#[ignore]"),
    }


EXPECT, ASSERT = "expect(1 + 1).toBe(SUM);", "require('assert').equal(1 + 1, SUM);"
NODE = script("const { it } = require('node:test');\n", ASSERT)
RUNNERS = {
    "pytest": python,
    "pytest -q": python,
    "pytest -q --junitxml=report.xml": python,
    "python -m unittest": python,
    "jest": script("", EXPECT),
    "vitest run": script("import { it, expect } from 'vitest';\n", EXPECT),
    "vitest run --reporter=junit --outputFile=report.xml": script("import { it, expect } from 'vitest';\n", EXPECT),
    "mocha": script("", ASSERT, "test/sum.js"),
    "bun test": script("import { it, expect } from 'bun:test';\n", EXPECT),
    "node --test": NODE,
    "node --test --test-reporter=spec": NODE,
    "node --test --test-reporter=junit --test-reporter-destination=report.xml": NODE,
    "go test ./...": go,
    "go test -v ./...": go,
    "cargo test": rust,
}


def record(command, suite, is_coloured):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in RUNNERS[command](SUITES[suite]).items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(text)
        env = os.environ | (COLOUR if is_coloured else {"NO_COLOR": "1"})
        line = command + " -- --color always" * (is_coloured and command == "cargo test")
        done = subprocess.run(f"{line} 2>&1", shell=True, cwd=folder, env=env, capture_output=True, text=True)
        report = Path(folder, "report.xml")
        found = {"output": done.stdout, "junit": report.read_text() if report.exists() else ""}
        for private in (folder, os.uname().nodename, sys.prefix, os.path.expanduser("~")):
            found = {name: text.replace(private, "/project") for name, text in found.items()}
    lines = found["output"].splitlines(keepends=True)
    found["output"] = "".join(line for line in lines if "node:internal" not in line and "node_modules" not in line)
    return {"command": command, "suite": suite, "coloured": is_coloured, "exit": done.returncode, **found}


if __name__ == "__main__":
    cases = itertools.product(RUNNERS, SUITES, (False, True))
    runs = [record(*case) for case in cases if not case[2] or not ("xml" in case[0] or case[0].startswith("go"))]
    Path(__file__).with_name("runner_output.json").write_text("[\n" + ",\n".join(map(json.dumps, runs)) + "\n]\n")
