"""A short piece of work that makes every kind of record, and remembers which were acknowledged."""

import contextlib

from anchorwatch import Action, AnchorwatchError, Claim, Store
from anchorwatch.ledger import Ledger
from support.audits import Scripted
from support.worker import Worker


class Shift:
    def __init__(self, supervisor, workspace):
        self.agent = Worker(supervisor, workspace)
        self.opened, self.verdicts, self.rounds = set(), {}, []

    def work(self):
        agent = self.agent
        agent.supervisor.prompt(agent.session, "Write two files.")
        self.act(Action.write("a.txt", b"one"), "a.txt", "one")
        self.act(Action.shell("make"), "b.txt", "two")
        with contextlib.suppress(AnchorwatchError):  # The model reads the message, and goes on.
            self.rounds.append(agent.supervisor.verify(agent.session, Claim("Both exist."), verifier=Scripted()))
        self.act(Action.write("a.txt", b"three"), "a.txt", "spoilt")
        with contextlib.suppress(AnchorwatchError):
            agent.supervisor.epoch_begin(agent.session, "So far, so good.")
        agent.supervisor.turn_end(agent.session, "Done.")

    def act(self, action, path, text):
        number = self.agent.supervisor.pre(self.agent.session, "call", action)
        self.opened |= {number} - {None}
        self.agent.put(path, text)
        judged = self.agent.finish("call")
        if number and not any("could not be recorded" in finding.message for finding in judged.findings):
            self.verdicts[number] = judged

    def check_acknowledged(self, home, with_contents=True):
        """Opens the store anew, and returns the session."""
        log = Store(home).session(self.agent.session)
        log.summary()
        assert all((anchor := log.timeline.anchor(number)) and anchor.pre for number in self.opened)
        for number, judged in self.verdicts.items():
            anchor = log.timeline.anchor(number)
            assert (anchor.verdict, anchor.changes, anchor.damage) == (judged.verdict, judged.changed, "")
            states = [state for change in anchor.changes for state in (change.before, change.after) if state.exists]
            assert not with_contents or all(state.withheld or log.contents.get(state.hash) for state in states)
        stored = {entry.round: entry.progress for entry in Ledger(log).rounds()}
        assert all(stored[entry.round] == entry.progress for entry in self.rounds)
        return log
