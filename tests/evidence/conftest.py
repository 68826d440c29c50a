import os
import sys

import pytest

from anchorwatch import Action, Supervisor
from anchorwatch.ledger.claims.contradictions import latest_claims
from support.acting import Agent

CALC = "def add(a, b):\n    return a - b\n"
TESTS = """\
import unittest
from calc import add

class TestCalc(unittest.TestCase):
    def test_zero(self):
        self.assertEqual(add(0, 0), 0)

    def test_identity(self):
        self.assertEqual(add(7, 0), 7)

    def test_sum(self):
        self.assertEqual(add(2, 3), 5)
"""


class Coder(Agent):
    def fix(self):
        return self.edit("calc.py", "a - b", "a + b")

    def reports(self, command, output="", exit_code=0, **outcome):
        """A command that is not really run."""
        return self.finish(self.begin(Action.shell(command)), exit_code=exit_code, output=output, **outcome)

    def says(self, message):
        """End the turn. Returns the evidence for each claim."""
        self.feedback = self.supervisor.turn_end(self.session, message)
        self.claims = latest_claims(self.log)
        return [claim.evidence for claim in self.claims]


@pytest.fixture
def start(store, workspace, monkeypatch):
    """Starts a session in a project with one bug, which one of its three tests shows."""
    monkeypatch.setenv("PATH", os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]))
    (workspace / "calc.py").write_text(CALC)
    (workspace / "test_calc.py").write_text(TESTS)
    agents = []
    with Supervisor(store) as supervisor:

        def begin(name="night", **options):
            agents.append(Coder(supervisor, workspace, name, **options))
            return agents[-1].prompt("Fix add().")

        yield begin
    for agent in agents:
        agent.dispose()


@pytest.fixture
def agent(start):
    return start()
