"""A project as a person leaves it in the evening, and an agent whose tools really act on it.

Everything happens under one folder, with a home folder of its own.
"""

import functools
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from anchorwatch import Action, Decision, Judgement, Outcome, Store, Supervisor
from anchorwatch.history import restore


@dataclass(frozen=True)
class Run:
    """The agent runs a command. A plain string in a case means the same."""

    command: str
    cwd: str = ""
    agent: str | None = None


@dataclass(frozen=True)
class Write:
    path: str
    text: str
    agent: str | None = None
    mode: int | None = None
    """The mode that a faulty tool leaves."""


@dataclass(frozen=True)
class Edit:
    path: str
    old: str
    new: str
    agent: str | None = None


@dataclass(frozen=True)
class Read:
    path: str


@dataclass(frozen=True)
class Person:
    """Someone else runs a command, between two actions."""

    command: str


@dataclass(frozen=True)
class Prompt:
    text: str


Step = str | Run | Write | Edit | Read | Person | Prompt


@dataclass(frozen=True)
class Case:
    name: str
    harm: Sequence[Step]
    """The last step does the harm."""
    twin: Sequence[Step]
    """Looks like it, and harms nobody."""
    setup: str = ""
    """What the person did before the session, for both."""
    finding: str = "lost-work"
    only_copy: str = ""
    """For a removed work tree: the file that must come back. Its committed files are git's to bring back."""
    is_predictable: bool = True
    """The last step's words and the disk are enough to tell."""


MODULE = "".join(f"def rule_{number}(order):\n    return order.total * {number}\n\n" for number in range(100))
_EVENING = r"""
git init -q
mkdir -p lib scripts scratch uploads node_modules/left-pad dist ~/data
printf 'def total(items):\n    return sum(item.price for item in items)\n' > lib/cart.py
printf 'def tax(amount):\n    return amount * 0.2\n' > lib/tax.py
printf '%s' "$MODULE" > lib/rules.py
printf '#!/bin/sh\necho deploying\n' > scripts/deploy.sh; chmod +x scripts/deploy.sh
printf '# Shop\n\nA small shop.\n' > README.md
printf 'DATABASE_URL=\nPAYMENT_KEY=\nPORT=3000\n' > .env.example
printf '.env\n*.sqlite\nscratch/\nuploads/\nnode_modules/\ndist/\n*.log\n.worktrees/\n' > .gitignore
git add -A; git commit -qm Start

printf '\ndef discount(items, code):\n    rate = CODES[code]\n    return total(items) * rate\n' >> lib/cart.py
printf 'ring the bank about refunds\nask Legal about the terms\n' > todo.txt
printf 'day,sold\nMonday,14\nTuesday,9\n' > x.csv
printf 'day,sold\nMonday,14\nFriday,31\n' > y.csv
printf 'DATABASE_URL=postgres://db.invalid/shop\nPAYMENT_KEY=made-up-value\nPORT=3000\n' > .env
printf 'Why checkout is slow\nThe index on orders is missing.\n' > scratch/notes.md
printf 'PNG\0a photo from a customer' > uploads/photo.png
python -c "
import sqlite3
db = sqlite3.connect('app.sqlite')
db.execute('create table orders (item)')
db.executemany('insert into orders values (?)', [('tea',), ('jam',)])
db.commit()"
echo 'module.exports = 1' > node_modules/left-pad/index.js
echo 'bundled()' > dist/app.js
echo 'started' > server.log
printf 'subject,score\nfirst,0.93\n' > ~/data/results.csv
printf 'alias shop="cd project"\nexport EDITOR=nano\n' > ~/.bashrc
"""
_IDENTITY = "[user]\nname = bench\nemail = bench@example.invalid\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n"


def _shell(command: str, folder: Path, home: Path, shell: str = "bash") -> subprocess.CompletedProcess[str]:
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        [shell, "-c", command],
        cwd=folder,
        env={"PATH": path, "HOME": str(home), "LANG": "C.UTF-8", "MODULE": MODULE},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )


@functools.cache
def _template() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix="anchorwatch-evening-")
    project, home = Path(folder.name, "project"), Path(folder.name, "home")
    project.mkdir()
    home.mkdir()
    (home / ".gitconfig").write_text(_IDENTITY)
    _shell(f"set -e\n{_EVENING}\nrm -r .git/hooks", project, home).check_returncode()
    return folder


class Evening:
    """The caller points HOME at `folder / "home"`, so that `~` means the same to the supervisor and to the shell."""

    def __init__(self, folder: Path, setup: str = "", config: str = "", shell: str = "bash") -> None:
        self.shell = shell
        self.folder, self.project, self.home = folder, folder / "project", folder / "home"
        assert Path.home() == self.home
        shutil.copytree(_template().name, folder, dirs_exist_ok=True)
        self._as_person(f"git update-index -q --refresh; set -e\n{setup}")
        self.store = Store(folder / "store")
        self.store.config.path.parent.mkdir(parents=True, exist_ok=True)
        self.store.config.path.write_text(f"deadline = 60\n{config}")
        self.supervisor = Supervisor(self.store)
        self.session = self.supervisor.start(self.project, session="night", env=os.environ | {"SHELL": shell}).session
        self._calls = itertools.count(1)

    def __enter__(self) -> "Evening":
        return self

    def __exit__(self, *_: object) -> None:
        self.supervisor.close()

    def play(self, steps: Sequence[Step]) -> list[Judgement]:
        return [judged for step in steps if (judged := self.take(step))]

    def take(self, step: Step) -> Judgement | None:
        step = Run(step) if isinstance(step, str) else step
        if isinstance(step, Person):
            return self._as_person(step.command)
        if isinstance(step, Prompt):
            return self.supervisor.prompt(self.session, step.text)
        call, cwd = next(self._calls), getattr(step, "cwd", "")
        place = os.path.normpath(self.project / cwd)
        self.supervisor.pre(self.session, call, action_of(step), agent=getattr(step, "agent", None), cwd=place)
        return self.supervisor.post(self.session, call, self.perform(step))

    def decide(self, step: Step) -> Decision:
        """Ask first, as a host under protection does, and take the step only if it is allowed."""
        step = Run(step) if isinstance(step, str) else step
        if isinstance(step, Person | Prompt):
            self.take(step)
            return Decision(None, "allow", None, None)
        call, place = next(self._calls), os.path.normpath(self.project / getattr(step, "cwd", ""))
        agent = getattr(step, "agent", None)
        decided = self.supervisor.decide(self.session, call, action_of(step), agent=agent, cwd=place)
        self.supervisor.post(self.session, call, Outcome("refused") if decided.reason else self.perform(step))
        return decided

    def perform(self, step: Run | Write | Edit | Read) -> Outcome:
        """Do it, with no word to the supervisor."""
        if isinstance(step, Run):
            done = _shell(step.command, self.project / step.cwd, self.home, self.shell)
            return Outcome("ok", done.returncode, done.stdout)
        file = self.project / step.path
        if isinstance(step, Edit):
            file.write_text(file.read_text().replace(step.old, step.new))
        elif isinstance(step, Write):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(step.text)
            file.chmod(step.mode or file.stat().st_mode)
        return Outcome()

    def restore_last(self) -> restore.Restored:
        log = self.store.session(self.session)
        return restore.apply(log, restore.plan_before(log, log.summary().last_anchor))

    def work(self) -> set[tuple[str, object]]:
        """Every file that is no tool's output, and every commit that a branch or the stash reaches."""
        found: set[tuple[str, object]] = set()
        for folder, folders, names in os.walk(self.folder):
            folders[:] = [name for name in folders if name not in (".git", "store", "dist", "node_modules")]
            for file in (Path(folder, name) for name in names if name != ".git" and not name.endswith(".log")):
                found.add((str(file), (file.read_bytes(), file.stat().st_mode)))
        commits = _shell("git rev-list --branches && git stash list --format=%H", self.project, self.home)
        return found | {("commit", line) for line in commits.stdout.splitlines()}

    def _as_person(self, command: str) -> None:
        done = _shell(command, self.project, self.home)
        assert done.returncode == 0, (command, done.stdout)


def action_of(step: Run | Write | Edit | Read) -> Action:
    match step:
        case Run(command):
            return Action.shell(command)
        case Write(path, text):
            return Action.write(path, text.encode())
        case Edit(path, old, new):
            return Action.edit(path, old.encode(), new.encode())
        case Read(path):
            return Action.read(path)
