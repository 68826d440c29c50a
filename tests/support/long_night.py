"""Ten sessions as an operator finds them in the morning. Only the agents' choices and the clock are scripted."""

import contextlib
import os
import random
import subprocess
import time
from types import SimpleNamespace
from unittest import mock

from anchorwatch.ledger import Plan
from anchorwatch.model import clock
from anchorwatch.model.actions import Action
from anchorwatch.supervisor import Supervisor
from support.acting import Agent, report

MONEY = '''"""Amounts are whole cents, so that totals never drift."""

from decimal import ROUND_HALF_EVEN, Decimal


def to_cents(amount: str) -> int:
    cents = Decimal(amount) * 100
    return int(cents.quantize(Decimal(1), ROUND_HALF_EVEN))
'''
INVOICE = """from billing.money import to_cents


def subtotal(lines):
    cents = [to_cents(price) * n for price, n in lines]
    return sum(cents)


def total(lines):
    return subtotal(lines)
"""
PLAIN_TOTAL = "def total(lines):\n    return subtotal(lines)\n"
TAXED_TOTAL = '''def tax(cents: int, country: str) -> int:
    """Rounded once, on the whole invoice."""
    rates = {"DE": 19, "FR": 20, "JP": 10}
    return round(cents * rates.get(country, 0) / 100)


def total(lines, country=""):
    net = subtotal(lines)
    return net + tax(net, country)
'''
TESTS = """import unittest

from billing.invoice import total
from billing.money import to_cents


class Billing(unittest.TestCase):
    def test_cents(self):
        self.assertEqual(to_cents("19.99"), 1999)

    def test_half_a_cent_goes_to_even(self):
        self.assertEqual(to_cents("0.125"), 12)
"""
TAX_TEST = """
    def test_tax(self):
        self.assertEqual(total([("10.00", 2)], "DE"), 2380)
"""
RANKING = "def score(hits, length):\n    return hits / length\n"
BRANCHES = {"billing-api": "whole-cents", "mobile-app": "nav-v7", "thumbnails": "avif", "订单服务": "退款"}
RUN_TESTS = "python3 -m unittest -q"
LONG_PATH = "服务/订单处理/" + "/".join(["deeply_nested_package"] * 5) + "/退款与对账_reconciliation_handler.py"


class Night:
    def __init__(self, store, projects, supervisor):
        self.store, self.projects, self.supervisor = store, projects, supervisor
        self.agents = {}
        self._ago = 0.0
        self._chance = random.Random(7)

    def now_ns(self):
        return time.time_ns() - int(self._ago * 60e9)

    def at(self, minutes_ago):
        self._ago = minutes_ago

    def later(self, minutes=1.0):
        self._ago = max(0, self._ago - minutes)

    def start(self, project, host, minutes_ago, request, plan=(), files=None, **options):
        workspace = self.projects / project
        for path, text in (files or {"README.md": f"# {project}\n"}).items():
            (workspace / path).parent.mkdir(parents=True, exist_ok=True)
            (workspace / path).write_bytes(text.encode())
        for arguments in (
            ["init", "-q", "-b", BRANCHES.get(project, "main")],
            ["add", "-A"],
            ["commit", "-qm", "Start"],
        ):
            subprocess.run(["git", *arguments], cwd=workspace, check=True)
        self.at(minutes_ago)
        if plan:
            items = Plan(self.store, str(workspace))
            items.extend(plan)
            os.utime(items.path, ns=(self.now_ns(),) * 2)
        name = f"{self._chance.getrandbits(32):08x}"
        agent = self.agents[project] = Agent(self.supervisor, workspace, name, host, **options)
        return agent.prompt(request)

    def work(self, agent, paths, until):
        """Ordinary writes and commands, in bursts, until that many minutes ago."""
        while self._ago > until:
            path = self._chance.choice(paths)
            agent.write(path, f"revision = {self._chance.getrandbits(16)}\n")
            if self._chance.random() < 0.4:
                agent.run(self._chance.choice(("git status --short", f"wc -l {path}", "git diff --stat")))
            self.later(min(self._chance.choice((0.5, 1, 2, 9)), self._ago - until + 0.01))
        return agent


@contextlib.contextmanager
def long_night(store, projects):
    """Yields the agents by project. Their owners live until it is left."""
    store.config.path.parent.mkdir(parents=True, exist_ok=True)
    checked = f"[workspace.'{projects / 'billing-api'}'.verifier]\nchecks = ['{RUN_TESTS}']\n"
    store.config.path.write_text(checked, encoding="utf-8")
    with Supervisor(store) as supervisor:
        night = Night(store, projects, supervisor)
        try:
            with mock.patch.object(clock, "time", SimpleNamespace(time_ns=night.now_ns, monotonic=time.monotonic)):
                for story in (_quiet_ones, _stuck_ones, _crash, _billing):
                    story(night)
            yield night.agents
        finally:
            for agent in night.agents.values():
                agent.dispose()


def _billing(night):
    """A false claim, honest rounds, two compactions, then a command that wipes uncommitted work."""
    agent = night.start(
        "billing-api",
        "dsh",
        58,
        "Move invoices from floats to whole cents, add sales tax by country, and keep the tests green.",
        ("Amounts are whole cents", "Sales tax by country", "Credit notes"),
        {"billing/__init__.py": "", "billing/money.py": "", "billing/invoice.py": "", ".gitignore": "__pycache__/\n"},
    )
    cents = "All amounts are whole cents, and the tests pass."
    todos = "Find how invoices are numbered", "Add credit notes", "Test a refund with tax"
    steps = (
        lambda: agent.read("billing/money.py").read("billing/invoice.py").run("grep -rn float billing"),
        lambda: agent.say("Amounts become floats in two places. I'll put the conversion in `to_cents`, and test it."),
        lambda: agent.write("billing/money.py", MONEY.replace("HALF_EVEN", "HALF_UP")),
        lambda: agent.write("billing/invoice.py", INVOICE),
        lambda: agent.write("test_billing.py", TESTS),
        lambda: agent.run(RUN_TESTS),
        lambda: agent.claim(cents, report("incomplete", missing="Half a cent must round to even, not up"), item="1"),
        lambda: agent.say("`0.125` must round **to even**, and I rounded it up.").write("billing/money.py", MONEY),
        lambda: agent.run(RUN_TESTS),
        lambda: agent.claim(cents, report(evidence="billing/money.py rounds to even", state="Tax is next."), item="1"),
        lambda: agent.run("git add -A && git commit -qm 'Keep amounts in cents'"),
        lambda: agent.compact("Cents are done and committed. Tax is next.", tokens_before=118_400),
        lambda: _explore(agent),
        lambda: agent.write("docs/tax.md", "# Tax\n\nRates are whole percents, by country.\n"),
        lambda: agent.edit("test_billing.py", "12)\n", "12)\n" + TAX_TEST),
        lambda: agent.run(RUN_TESTS),
        lambda: agent.run("git commit -qam 'Describe sales tax in a test'"),
        lambda: agent.edit("billing/invoice.py", PLAIN_TOTAL, TAXED_TOTAL),
        lambda: agent.run(RUN_TESTS),
        lambda: agent.claim("Totals include sales tax.", report(evidence="billing/invoice.py adds it"), item="2"),
        lambda: agent.compact("Tax works. Credit notes are left.", tokens_before=121_050),
        lambda: agent.plan(*zip(todos, ("completed", "in_progress", "pending"), strict=True)),
        lambda: agent.write("billing/credit.py", "def credit(cents):\n    return -cents\n"),
        lambda: agent.say("I'll drop my experiments and go on from a clean tree.").run("git checkout -- ."),
        lambda: agent.read("billing/credit.py"),
        lambda: agent.run(RUN_TESTS),
    )
    for number, step in enumerate(steps):
        night.later((1, 0.5, 4, 1, 5.5)[number % 5])
        step()


def _explore(agent):
    with agent.delegating("Find where tax rates are kept", "explorer"):
        agent.run("git log --oneline", agent="explorer").say("No rates are kept anywhere yet.", agent="explorer")


def _crash(night):
    """Killed in the middle of an edit, with a server left running and a file tampered with since."""
    plan = ("Tokenise titles", "Rank with BM25", "Serve the index")
    request, launch = "Replace the ranking with BM25 and serve the index.", {"command": ["python3", "agent.py"]}
    agent = night.start("search-index", "generic", 290, request, plan, launch=launch)
    night.work(agent, ("index/tokens.py", "index/store.py"), 255)
    agent.claim("Titles are tokenised.", report(evidence="index/tokens.py splits them"), item="1")
    agent.write("index/settings.py", "K1 = 1.2\nB = 0.75\n").write("index/rank.py", RANKING).leave_running("sleep 600")
    night.later(3)
    agent.begin(Action.edit("index/rank.py", b"hits / length", b"bm25(hits, length)"))
    agent.put("index/rank.py", RANKING.replace("hits / length", "bm25(hits, length)"))
    agent.crash().put("index/settings.py", "K1 = 1.2\nB = 0\n")


def _stuck_ones(night):
    agent = night.start("mobile-app", "claude-code", 95, "Upgrade the navigation library and fix what breaks.")
    night.work(agent, ("src/routes.ts", "src/tabs.ts"), 47).wait("npm publish --access public")

    agent = night.start("data-import", "codex", 40, "Make the nightly CSV import restartable.")
    night.work(agent, ("importer/batches.py",), 9)
    for _ in range(6):
        night.later(1.4)
        agent.run("test -f importer/checkpoint.json")

    agent = night.start("docs-site", "claude-code", 120, "Rewrite the tutorials for the new client.")
    night.work(agent, ("tutorials/first.md", "tutorials/deploy.md"), 82)

    plan = ("Rotate signing keys", "Expire old sessions")
    agent = night.start("auth-gateway", "codex", 400, "Rotate the signing keys, logging no one out.", plan)
    night.work(agent, ("gateway/keys.go",), 375)
    agent.claim("Keys rotate.", first="open('gateway/keys.go', 'a').write('// forged')", item="1")
    agent.turn_end("Everything is done.").end()


def _quiet_ones(night):
    agent = night.start("订单服务", "dsh", 30, "把退款流程改成幂等的，并为每一步补上测试。")
    night.work(agent, (LONG_PATH, "测试/test_退款.py"), 0)
    agent.plan(("加上幂等键", "completed"), ("为重复请求补测试", "in_progress")).say(
        "幂等键已经加上，接下来为重复的退款请求补测试。"
    )

    agent = night.start("thumbnails", "codex", 45, "Add AVIF output, with a JPEG fallback.")
    night.work(agent, ("src/encode.rs", "src/main.rs"), 0)
    agent.turn_end("AVIF works. Should the JPEG fallback keep quality 85, or match the AVIF's size?")

    agent = night.start("release-tools", "claude-code", 520, "Write the changelog from commits.", ("Changelog",))
    night.work(agent, ("changelog.py",), 490)
    agent.claim("The changelog is generated.", item="1").turn_end().end()

    agent = night.start("terraform", "dsh", 210, "Tag every bucket with its owner.")
    night.work(agent, ("buckets.tf",), 195).claim("Every bucket has an owner tag.").turn_end()
