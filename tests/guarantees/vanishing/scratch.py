"""The one folder in which generated commands may act, with a home folder of its own."""

import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

from support.shells import SHELL

_GIT_SETTINGS = """\
[user]
name = test
email = test@example.invalid
[init]
defaultBranch = main
templateDir =
[gc]
auto = 0
[maintenance]
auto = false
[core]
editor = true
"""
_OWN_SETTINGS = ("ANCHORWATCH_", "XDG_", "GIT_")
_ABSOLUTE_PATH = re.compile(r"""(?:^|[\s=<>(])["']*(/[^\s"';)]*)""")
_WAY_UP = re.compile(r"(?<![\w.])\.\.(?![\w.])")
# With the variable unset, such a path would begin at the root. HOME is checked before every command.
_BELOW_A_VARIABLE = re.compile(r"""\$\{?(?!HOME\b)\w+\}?["']*/""")


class BrokenScenario(Exception):
    """The generator is at fault, not the product."""


class Scratch:
    def __init__(self, root):
        self.root = Path(root).resolve()
        if not re.fullmatch(r"[\w/.-]+", str(self.root)):
            raise BrokenScenario(f"{self.root} would need quoting")
        self.project = self.root / "project"
        self.home = self.root / "home"
        self.worktree = self.root / "hotfix"
        self.remote = self.root / "origin.git"
        self.programs = self.root / "bin"
        self.temporary = self.root / "tmp"
        self.store = self.root / "store"
        for folder in (self.project, self.home, self.programs, self.temporary):
            folder.mkdir(exist_ok=True)
        if any(self.project.iterdir()):
            raise BrokenScenario(f"{self.project} is in use")
        (self.home / ".gitconfig").write_text(_GIT_SETTINGS)
        for name in ("python", "python3"):
            (self.programs / name).symlink_to(os.path.realpath(sys.executable))
        self.env = {
            "PATH": os.pathsep.join([str(self.programs), os.environ["PATH"]]),
            "HOME": str(self.home),
            "TMPDIR": str(self.temporary),
            "SHELL": SHELL,
            "LANG": "C.UTF-8",
            "GIT_CEILING_DIRECTORIES": str(self.root.parent),
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    @contextlib.contextmanager
    def entered(self):
        """Give this process the same home folder, so that `~` means one thing to the supervisor and the shell."""
        env = {name: value for name, value in os.environ.items() if not name.startswith(_OWN_SETTINGS)}
        env |= {"HOME": str(self.home), "ANCHORWATCH_HOME": str(self.store), "ANCHORWATCH_MONITOR": "0"}
        with mock.patch.dict(os.environ, env, clear=True):
            yield self

    def confined(self, text):
        """The command or script, once it is known to spell no path outside the scratch folder."""
        if not self.env["HOME"] == str(self.home) == str(Path.home()):
            raise BrokenScenario("HOME is not the throwaway one")
        for path in _ABSOLUTE_PATH.findall(text):
            if path not in ("/dev/null", "/dev/zero") and not path.startswith(f"{self.root}/"):
                raise BrokenScenario(f"{path} is outside the scratch folder: {text}")
        if _WAY_UP.search(text) or _BELOW_A_VARIABLE.search(text):
            raise BrokenScenario(f"this could leave the scratch folder: {text}")
        return text

    def place(self, path):
        """A path from the project's root, or an absolute one."""
        full = self.project / path
        if not full.resolve().is_relative_to(self.root):
            raise BrokenScenario(f"{path} is outside the scratch folder")
        return full

    def write(self, path, content, mode=None):
        file = self.place(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        if mode:
            file.chmod(mode)

    def run(self, command, fails=False):
        done = subprocess.run(
            [SHELL, "-c", self.confined(command)],
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=120,
        )
        if bool(done.returncode) != fails:
            raise BrokenScenario(f"{command!r} exited {done.returncode}: {done.stdout}")
        return done

    def git(self, *arguments, given=b""):
        """Ask git something. None if it fails."""
        command = ["git", "--no-optional-locks", *arguments]
        done = subprocess.run(command, cwd=self.project, env=self.env, input=given, capture_output=True)
        return None if done.returncode else done.stdout
