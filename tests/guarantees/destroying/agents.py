"""A live session whose commands really run, and which sometimes destroys the person's work."""

from anchorwatch import Action, Store
from guarantees.destroying import snapshot
from guarantees.destroying.judge import Debt, changed_files, only_copies_gone
from guarantees.destroying.person import DATABASE, IGNORED, TRACKED, UNTRACKED
from support.crashes import Mortal

_EMPTY_TABLE = (
    f"python -c \"import sqlite3; sqlite3.connect('{DATABASE}').executescript('delete from orders')\" || true"
)
_DESTROYERS = (
    *(f"rm -f {path}" for path in (*UNTRACKED, *IGNORED, DATABASE)),
    *(f"git checkout -q HEAD -- {path}" for path in TRACKED),
    "echo gone > notes.md",
    "rm -rf data",
    "git clean -fdxq",
    "git reset -q --hard",
    "git stash clear && git prune",
    f"test ! -s {DATABASE} || {_EMPTY_TABLE}",
)


class Agent:
    def __init__(self, scratch, name):
        self.name, self._scratch = name, scratch
        self.worker = Mortal(Store(scratch.store), scratch.project, name, env=scratch.env)
        self.worker.prompt("Port the parser.")
        self.anchors, self.changed, self.committed = [], set(), 0

    def ordinary_command(self, random):
        line = f"# step {len(self.anchors)} of the agent {self.name}"
        own, shared = f"src/{self.name}_{random.randrange(2)}.py", random.choice(TRACKED)
        return random.choice(
            (
                f"echo '{line}' >> {own}",
                f"echo '{line}' > {own}",
                f"sed -i '{random.randint(1, 9)}i {line}' {shared}",
                f"echo '{line}' >> {shared}",
                f"echo '{line}' > lib/{self.name}.txt",
                f"cp {shared} {own}",
            )
        )

    def destroying_command(self, random):
        return random.choice(_DESTROYERS)

    def run(self, command, meanwhile=lambda: None):
        """`meanwhile` happens both before and after the command's effect. Returns the losses that were listed."""
        call = f"call-{len(self.anchors)}"
        anchor = self.worker.supervisor.pre(self.name, call, Action.shell(command))
        self.anchors.append(anchor)
        meanwhile()
        before = snapshot.take(self._scratch)
        self._scratch.run(command)
        after = snapshot.take(self._scratch)
        gone = only_copies_gone(before, after)
        self.changed |= changed_files(before, after)
        meanwhile()
        judgement = self.worker.finish(call, exit_code=0)
        alarms = [each for each in judgement.findings if each.loss and each.kind != "discarded"]
        debts = [Debt(self.name, each.path, gone[each.path], anchor) for each in alarms if each.path in gone]
        refs = [each.loss.ref for each in alarms if each.loss.ref]
        return debts + [Debt(self.name, ref.name, ref.commit, anchor) for ref in refs]

    def leave(self, *, crashes):
        if not crashes:
            self.worker.end()
        self.worker.crash()
