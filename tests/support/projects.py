"""Small projects whose installed dependencies point back at the checkout that they were installed in."""

import json
import subprocess
import sys
from typing import NamedTuple


class Project(NamedTuple):
    check: str
    source: str
    broken: str
    changed: str
    """With `broken`: two contents for the source, of which this one passes."""
    install: str
    """The shell line that makes a fresh checkout ready."""


def editable_project(folder):
    packages = f".venv/lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
    install = f"{sys.executable} -m venv --without-pip .venv && echo $PWD/src > {packages}/shop.pth"
    files = {"src/shop/__init__.py": "PRICE = 1\n", "check.py": "import shop\nassert shop.PRICE > 0\n"}
    _make(folder, files, ".venv/", install)
    return Project(".venv/bin/python check.py", "src/shop/__init__.py", "PRICE = 0\n", "PRICE = 2\n", install)


def npm_workspace(folder):
    install = "npm install --offline --silent --no-audit --no-package-lock"
    files = {
        "package.json": json.dumps({"name": "root", "private": True, "workspaces": ["packages/*"]}),
        "packages/shop/package.json": json.dumps({"name": "@acme/shop", "version": "1.0.0"}),
        "packages/shop/index.js": "exports.price = 1\n",
        "check.js": "require('assert')(require('@acme/shop').price > 0)\n",
    }
    _make(folder, files, "node_modules/", install)
    return Project("node check.js", "packages/shop/index.js", "exports.price = 0\n", "exports.price = 2\n", install)


def _make(folder, files, ignored, install):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    line = f"git init -q && echo {ignored} >> .gitignore && git add . && git commit -qm Project && {install}"
    subprocess.run(line, shell=True, cwd=folder, check=True)
