"""Runs whole shell lines with the real programs, in a sound project and a broken one, and saves line_output.json.

Put pytest, ruff, node, npm, eslint, tsc, playwright, bun, turbo, nx, mise, just, task, make, go, cargo, cmake and g++
on PATH, and set NODE_PATH to where @playwright/test is. CXXFLAGS may say where GoogleTest is. Then run this file.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

TASKS = {"test": "node --test", "lint": "eslint .", "check": "eslint . && node --test"}
QUIET = {
    "NO_COLOR": "1",
    "DO_NOT_TRACK": "1",
    "TURBO_TELEMETRY_DISABLED": "1",
    "TURBO_NO_UPDATE_NOTIFIER": "1",
    "NX_DAEMON": "false",
    "NX_NO_CLOUD": "true",
    "MISE_OFFLINE": "1",
    "MISE_YES": "1",
    "GOTOOLCHAIN": "local",
    "npm_config_update_notifier": "false",
    "GIT_AUTHOR_NAME": "A",
    "GIT_COMMITTER_NAME": "A",
    "EMAIL": "a@example.invalid",
}


def package(total, folder=""):
    """With a `total` other than 2, one of its two tests fails, and so does the linter."""
    unused = "" if total == 2 else "const unused = 1;\n"
    tests = "".join(
        f"it('sum {n}', () => require('assert').equal(1 + 1, {sum}));\n" for n, sum in enumerate((2, total))
    )
    return {
        f"{folder}package.json": json.dumps({"name": folder.rstrip("/") or "sum", "scripts": TASKS}),
        f"{folder}eslint.config.js": "module.exports = [{ rules: { 'no-unused-vars': 'error' } }];\n",
        f"{folder}sum.test.js": f"const {{ it }} = require('node:test');\n{unused}{tests}",
    }


def tasks(total):
    return package(total) | {
        "mise.toml": "".join(f'[tasks.{name}]\nrun = "{line}"\n' for name, line in TASKS.items()),
        "justfile": "".join(f"{name}:\n    {line}\n" for name, line in TASKS.items()),
        "Makefile": "".join(f"{name}:\n\t{line}\n" for name, line in TASKS.items()),
        "Taskfile.yml": json.dumps({"version": "3", "tasks": {name: [line] for name, line in TASKS.items()}}),
    }


def monorepo(total):
    root = {"name": "root", "private": True, "packageManager": "npm@10.0.0", "workspaces": ["api", "web"]}
    packages = {"": root} | {name: {} for name in root["workspaces"]}
    packages |= {f"node_modules/{name}": {"resolved": name, "link": True} for name in root["workspaces"]}
    return (package(2, "api/") | package(total, "web/")) | {
        "package.json": json.dumps(root),
        "package-lock.json": json.dumps({"name": "root", "lockfileVersion": 3, "packages": packages}),
        "turbo.json": json.dumps({"tasks": {name: {} for name in TASKS}}),
        "nx.json": '{"analytics": false}',
    }


def playwright(total):
    return {
        "package.json": "{}",
        "sum.spec.js": "const { test, expect } = require('@playwright/test');\n"
        f"test('a', () => expect(2).toBe(2));\ntest('b', () => expect(2).toBe({total}));\n"
        "test.skip('c', () => {});\n",
    }


def bun(total):
    test = "import { it, expect } from 'bun:test';\nit('a', () => expect(2).toBe(2));\n"
    broken = {"b.test.js": test + "it('b', () => expect(2).toBe(3));\n", "c.test.js": "import './missing.js';\n"}
    return {"package.json": "{}", "a.test.js": test} | ({} if total == 2 else broken)


def go(total):
    test = 'package {}\nimport "testing"\nfunc TestSum(t *testing.T) {{ if 1+1 != {} {{ t.Error("wrong") }} }}\n'
    return {
        "go.mod": "module example.invalid/sum\ngo 1.21\n",
        "a/a_test.go": test.format("a", 2),
        "b/b_test.go": test.format("b", total),
    }


def rust(total):
    return {
        "Cargo.toml": '[package]\nname = "sum"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": f"#[test] fn one() {{}}\n#[test] fn sum() {{ assert_eq!(1 + 1, {total}); }}\n",
    }


def python(total):
    return {
        "test_sum.py": f"def test_one():\n    assert 1\n\n\ndef test_sum():\n    assert 1 + 1 == {total}\n",
        "hooks/pre-commit": "#!/bin/sh\npytest -q\n",
    }


def typescript(total):
    return {"tsconfig.json": "{}", "sum.ts": f"export const sum: 2 = {total};\n"}


def native(total):
    return {
        "sum.cc": f"#include <gtest/gtest.h>\nTEST(Sum, One) {{}}\nTEST(Sum, Two) {{ EXPECT_EQ(1 + 1, {total}); }}\n"
        "TEST(Sum, DISABLED_Three) {}\n",
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(sum NONE)\nenable_testing()\n"
        f"add_test(one true)\nadd_test(two test 2 = {total})\nadd_test(three false)\n"
        "set_tests_properties(three PROPERTIES DISABLED ON)\n",
    }


BOTH = ("{}", "{} 2>&1 | tail -12")
HOOKED = "git init -q && chmod +x hooks/* && git config core.hooksPath hooks && git add ."
GTEST = "g++ sum.cc $CXXFLAGS -lgtest -lgtest_main -o sum_test"
# The project, what prepares it, and the lines.
LINES = [
    (
        tasks,
        "",
        [
            shape.format(f"{runner} {task}")
            for runner in ("mise run", "just", "task", "make", "npm run")
            for task in TASKS
            for shape in BOTH
        ],
    ),
    (
        monorepo,
        'ln -s "$NODE_PATH" node_modules',
        [
            shape.format(line)
            for line in ("turbo run test", "turbo lint", "nx run-many -t test", "nx run web:lint", "nx test web")
            for shape in BOTH
        ],
    ),
    (playwright, "", ["playwright test | tail", "playwright test --reporter=line | tail"]),
    (bun, "", ["bun test"]),
    (go, "", ["go test ./...", "cd missing && go test", "go test -c ./b", "go test -run '^$' ./..."]),
    (go, "", ["go test -v ./... | head -4", "go build ./... 2>&1 | head"]),
    (rust, "", ["cargo test --no-run", "cargo test one"]),
    (python, "", ["pytest -q -k one", "PYTEST_ADDOPTS='-k one' pytest -q"]),
    (python, HOOKED, ["git commit -m Sum"]),
    (typescript, "", ["tsc --noEmit 2>&1 | head", 'tsc --noEmit > /dev/null; echo "exit: $?"']),
    (native, "cmake .", ["ctest --output-junit report.xml", "ctest -R three --output-junit report.xml"]),
    (native, GTEST, ["./sum_test --gtest_output=xml:report.xml"]),
]


def record(project, total, preparation, line):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in project(total).items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(text)
        options = {"cwd": folder, "env": os.environ | QUIET | {"MISE_TRUSTED_CONFIG_PATHS": folder}, "text": True}
        subprocess.run(["bash", "-c", preparation], check=True, capture_output=True, **options)
        done = subprocess.run(["bash", "-c", line], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
        report = Path(folder, "report.xml")
        found = {"output": done.stdout, "junit": report.read_text() if report.exists() else ""}
        for private in (folder, os.environ["NODE_PATH"], sys.prefix, os.path.expanduser("~")):
            found = {name: text.replace(private, "/project") for name, text in found.items()}
    found["junit"] = re.sub(r'hostname="[^"]*"', "", found["junit"])
    found["output"] = re.sub(r"(?m)^.*(?:node:internal|node:async_hooks|https://).*\n", "", found["output"])
    return {"line": line, "sound": total == 2, "exit": done.returncode, **found}


if __name__ == "__main__":
    runs = [
        record(project, total, first, line) for project, first, lines in LINES for line in lines for total in (2, 3)
    ]
    Path(__file__).with_name("line_output.json").write_text("[\n" + ",\n".join(map(json.dumps, runs)) + "\n]\n")
