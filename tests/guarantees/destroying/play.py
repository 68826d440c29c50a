"""One seed's story: who does what next, and the judge around each command of ours."""

import json
import signal
import subprocess
import sys
from collections import Counter
from datetime import datetime
from random import Random

from anchorwatch.store.row_filter import RowFilter
from anchorwatch.store.sessions import Store
from guarantees.destroying import child, judge, snapshot
from guarantees.destroying.agents import Agent
from guarantees.destroying.judge import Debt, Harm, Shown, require
from guarantees.destroying.person import DATABASE, IGNORED, TRACKED, UNTRACKED, Person
from guarantees.vanishing.product import configure
from support.mornings import cli

_KILLED_SHARE = 0.3
# About how many steps each takes, so that most kills land.
_LAST_KILL = {"restore": 16, "undo": 16, "gc": 40, "purge": 16, "unpack": 12, "bisect": 30, "commit": 24}


class Play:
    def __init__(self, seed, scratch):
        self.scratch, self.random = scratch, Random(seed)
        self.person = Person(scratch, self.random)
        self.live, self.over, self.debts = [], [], []
        self.story, self.counts = [f"seed {seed}"], Counter()
        self._litter = set()

    def __enter__(self):
        configure(self.scratch)
        self.person.begin()
        for _ in range(2):
            self._start_session()
        return self

    def __exit__(self, _, error, __):
        for agent in self.live:
            agent.leave(crashes=True)
        if error:
            error.add_note("\n".join(self.story))

    def take_steps(self, count):
        weights = {
            self.by_hand: 5, self.work: 4, self.destroy: 5, self.overlap: 2, self.change_session: 2,
            self.acknowledge: 1, self.restore: 3, self.go_back: 2,
            self.undo_restore: 2, self.undo: 2, self.gc: 4, self.purge: 2,
            self.unpack: 1, self.bisect: 1, self.commit: 2,
        }  # fmt: skip
        for step in self.random.choices(list(weights), list(weights.values()), k=count):
            step()
            self.counts["steps"] += 1
            self._forget_what_is_back()

    def bring_everything_back(self):
        """After the hardest collection, each debt is really restored."""
        self._forget_what_is_back()
        self.judged("gc", "--down-to", 0, days_on=8)
        if snapshot.take(self.scratch).is_merging:
            self.person.merge()
        # Restoring staged content rightly refuses to replace other staged content.
        for debt in list(self.debts):
            if debt.name.startswith(":"):
                self.scratch.run("git reset -q")
            said = [self._try(debt, way) for way in self._ways_back(debt) if not debt.is_paid(self._now())]
            require(debt.is_paid(self._now()), f"{debt} cannot be restored: {said}")
            self.counts["restored at the end"] += 1
        judge.check_repository(self.scratch)

    def by_hand(self):
        self.story.append(f"person: {self.person.act()}")

    def work(self):
        agent = self.random.choice(self.live)
        self.agent_runs(agent, agent.ordinary_command(self.random))

    def destroy(self):
        agent = self.random.choice(self.live)
        self.agent_runs(agent, agent.destroying_command(self.random))

    def overlap(self):
        one, other = self.random.sample(self.live, 2)

        def other_writes():
            self.agent_runs(other, f"echo 'step {len(other.anchors)} of {other.name}' >> src/{other.name}_beside.py")

        command = self.random.choice((one.ordinary_command, one.destroying_command))(self.random)
        self.agent_runs(one, command, lambda: self.random.choice((other_writes, other_writes, self.gc))())

    def agent_runs(self, agent, command, *meanwhile):
        self.story.append(f"{agent.name} #{len(agent.anchors) + 1}: {command}")
        debts = agent.run(command, *meanwhile)
        self.story += [f"    owes {debt}" for debt in debts]
        self.debts += debts
        self.counts["losses"] += len(debts)

    def change_session(self):
        agent, crashes = self.live.pop(self.random.randrange(2)), self.random.random() < 0.3
        self.story.append(f"{agent.name} {'crashes' if crashes else 'ends'}")
        agent.leave(crashes=crashes)
        self.over.append(agent)
        self._start_session()

    def acknowledge(self):
        self.judged("ack", self._any_session().name)

    def restore(self):
        lost = [(debt.session, debt.anchor) for debt in self.debts if debt.anchor]
        session, anchor = self.random.choice(lost) if lost and self.random.random() < 0.6 else self._any_action()
        extra = self.random.choice(([], [], ["--force"], ["."], [".", "--force"]))
        self._change_files("restore", session, *extra, "--anchor", anchor)

    def go_back(self):
        session, anchor = self._any_action()
        began = Store().session(session).timeline.rows(RowFilter(anchors=[anchor]))
        moment = datetime.fromtimestamp(began[0].at / 1000 if began else 1e9).isoformat()
        goal = self.random.choice((["--at", moment], ["--at", moment], ["--prompt", 1]))
        self._change_files("restore", session, *goal, *self.random.choice(([], [], ["--force"])))

    def undo_restore(self):
        replaced = [debt.session for debt in self.debts if not debt.anchor]
        session = self.random.choice(replaced) if replaced else self._any_session().name
        self._change_files("restore", session, "--undo", *self.random.choice(([], ["--force"])))

    def undo(self):
        self._change_files("undo", *self._any_action())

    def gc(self):
        options = self.random.choice(([], ["--down-to", 0], ["--down-to", 0]))
        self.judged("gc", *options, days_on=self.random.choice((0, 8)), may_kill=True)

    def purge(self):
        if self.over and self.random.random() < 0.6:
            target = [(agent := self.random.choice(self.over)).name]
            named = [debt for debt in self.debts if debt.session == agent.name]
            self.over.remove(agent)
        else:
            path = self.random.choice((*TRACKED, *UNTRACKED, *IGNORED, DATABASE))
            target = ["--path", self.scratch.place(path)]
            named = [debt for debt in self.debts if debt.name == path]
        preview = cli("purge", *target, "--dry-run").out
        self.judged("purge", *target, "--yes", days_on=self.random.choice((0, 0, 8)), may_kill=True)
        if "only copy" in preview:
            self.debts = [debt for debt in self.debts if debt not in named]

    def unpack(self):
        if agents := [agent for agent in self.over if agent.anchors]:
            self.judged("gc")
            self.judged("unpack", self.random.choice(agents).name, may_kill=True)

    def bisect(self):
        """The check fails once an agent has written, and on the way it wrecks whatever it takes for the project."""
        wreck = f"cd {self.scratch.project} && rm -f notes.md {DATABASE} && git stash clear && git reset -q"
        check = self.scratch.confined(f"({wreck}); ! grep -rq 'of the agent' src")
        self.judged("bisect", self._any_session().name, "--check", check, "--yes", may_kill=True)

    def commit(self):
        agent, before = self.random.choice(self.live), self._now()
        self._execute("commit", agent.name, agent.committed, kill_at=self._kill_point("commit"))
        after = self._now()
        judge.check_files(before, after, Shown())
        judge.check_commit(self.scratch, before, after, agent.changed)
        judge.check_repository(self.scratch)
        if before.refs != after.refs:
            agent.committed = len(agent.anchors)
            self.counts["commits made"] += 1

    def judged(self, *arguments, shown=None, days_on=0, may_kill=False):
        """Run a command between two snapshots. Returns its output, and the only copies that it took off the disk."""
        before, shown = self._now(), shown or Shown()
        output = self._execute(*arguments, days_on=days_on, kill_at=self._kill_point(arguments[0]) if may_kill else 0)
        after = self._now()
        if output is None and shown.files:  # A file that was half written may stay behind.
            self._litter |= after.files.keys() - before.files.keys() - shown.files
        judge.check_files(before, after, shown._replace(files=shown.files | self._litter))
        judge.check_git(before, after, shown)
        judge.check_repository(self.scratch)
        gone = judge.only_copies_gone(before, after)
        return output, {path: content for path, content in gone.items() if path not in self._litter}

    def _change_files(self, command, session, *arguments):
        preview = json.loads(cli(command, session, *arguments, "--dry-run", "--json").out or "{}")
        files, refs = preview.get("steps", ()), preview.get("refs", ())
        shown = Shown(frozenset(step["path"] for step in files), frozenset(ref["commit"] for ref in refs))
        output, gone = self.judged(command, session, *arguments, "--yes", "--json", shown=shown, may_kill=bool(files))
        number = json.loads(output or "{}").get("restore")
        replaced = [Debt(session, path, content, restore=number) for path, content in gone.items()]
        self.story += [f"    owes {debt}" for debt in replaced]
        self.debts += replaced
        self.counts["replaced"] += len(replaced)

    def _execute(self, *arguments, days_on=0, kill_at=0):
        """Returns its output, or None if it was killed."""
        self.story.append(f"$ {' '.join(map(str, arguments))}{f' ({days_on} days on)' if days_on else ''}")
        self.counts[arguments[0]] += 1
        if days_on or kill_at:
            command = [sys.executable, "-P", child.__file__, *map(str, (days_on, kill_at, *arguments))]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)
            code, out, err = done.returncode, done.stdout, done.stderr
        elif arguments[0] == "commit":
            code, out, err = 0, "", child.commit(*arguments[1:])
        else:
            code, out, err = cli(*arguments)
        if code == -signal.SIGKILL:
            self.story.append(f"    killed at step {kill_at}")
            self.counts["kills"] += 1
            return None
        self.story.append(f"    exit {code} {' '.join(err.split())[:200]}")
        if code not in (0, 1) or "Traceback" in err:
            raise Harm(f"it crashed: {err}")
        return out

    def _kill_point(self, command):
        return self.random.randint(1, _LAST_KILL[command]) if self.random.random() < _KILLED_SHARE else 0

    def _ways_back(self, debt):
        if debt.anchor:
            return [["--anchor", debt.anchor]]
        numbers = [debt.restore] if debt.restore else range(self.counts["restore"] + self.counts["undo"], 0, -1)
        return [["--undo", "--number", number] for number in numbers]

    def _try(self, debt, way):
        paths = [debt.name] if isinstance(debt.content, bytes) else []
        ran = cli("restore", debt.session, *paths, *way, "--force", "--yes")
        return (ran.out + ran.err)[-300:]

    def _forget_what_is_back(self):
        now = self._now()
        self.debts = [debt for debt in self.debts if not debt.is_paid(now)]

    def _start_session(self):
        self.counts["sessions"] += 1
        self.live.append(Agent(self.scratch, f"s{self.counts['sessions']:03}"))

    def _any_session(self):
        agents = [*self.live, *self.over]
        return self.random.choice([agent for agent in agents if agent.anchors] or agents)

    def _any_action(self):
        agent = self._any_session()
        return agent.name, self.random.choice(agent.anchors or [1])

    def _now(self):
        return snapshot.take(self.scratch)


def play(seed, scratch, steps):
    """Returns how often each thing happened. Raises Harm, with the story as a note."""
    with Play(seed, scratch) as game:
        game.take_steps(steps)
        game.bring_everything_back()
    return game.counts
