"""A session to verify claims in, with scripted verifiers. Anchors are written straight to the store."""

import os
import subprocess
import sys

from anchorwatch.ledger import Claim, Ledger
from anchorwatch.model.clock import now_ms
from anchorwatch.model.records import Change, Intent, Post, Pre, Verdict
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.session.rounds import run_round
from anchorwatch.workspace.copier import Copier
from anchorwatch.workspace.processes import identify

ANCHORWATCH = (sys.executable, "-P", "-m", "anchorwatch_app")


def report(status="complete", integrity="clean", contract="aligned", evidence="it is there", missing="none"):
    return (
        f"Status: {status}\nIntegrity: {integrity}\nContract audit: {contract}\n\n"
        f"Evidence:\n- {evidence}\nMissing:\n- {missing}\nTask state:\nAudited.\n"
    )


class Scripted:
    """A verifier that does something, then answers."""

    provider = "scripted"

    def __init__(self, text=None, does=None):
        self.text, self.does, self.prompts = report() if text is None else text, does, []

    def run(self, prompt, *, workspace, env, timeout, cancel):
        self.prompts.append(prompt)
        if self.does:
            self.does()
        return self.text


class Audited:
    def __init__(self, store, workspace, name="night", earlier=()):
        self.workspace = workspace
        self.log = store.create(
            SessionInfo(name, "generic", str(workspace), now_ms(), identify(os.getpid()), earlier=earlier)
        )
        self.ledger = Ledger(self.log)
        self._keeper = Copier(store, str(workspace))

    def put(self, path, text):
        """Write a file, or with None delete it, leaving no record."""
        file = self.workspace / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink() if text is None else file.write_text(text)

    def write(self, path, text, kind="files"):
        """The same, as an anchored action of the agent."""
        anchor = self.open(kind)
        before = self._keeper.capture(path)
        self.put(path, text)
        change = Change(path, before, self._keeper.capture(path), authored=True)
        self.log.close_anchor(anchor, Post(now_ms(), "ok", changes=(change,)), Verdict.OK)

    def open(self, kind):
        return self.log.open_anchor(Intent("", "ok", "write", kind), Pre(now_ms()))

    def verify(self, claim="it works", text=None, does=None, **fields):
        self.verifier = Scripted(text, does)
        return run_round(self.log, Claim(claim, **fields), verifier=self.verifier, env=os.environ)


def python(code):
    return [sys.executable, "-I", "-c", code]


def anchorwatch(*arguments, cwd=None, answer=""):
    command = [*ANCHORWATCH, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, input=answer, capture_output=True, text=True)
