"""DSH's own verifier: a fresh child agent that can only read. The bridge runs it and sends back its report."""

import contextlib
import queue
import threading
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass

from anchorwatch.ledger.verifying.verifiers import VerifierFailed
from anchorwatch.model.text import one_line
from anchorwatch_plugin.hosts.methods import Call, Params

_PROVIDER = "spawn"
_POLL_SECONDS = 0.1
_SECONDS_TO_STOP = 5


class Report(Params, frozen=True):
    child: str
    stop_reason: str = ""
    text: str = ""
    problem: str = ""


Mailboxes = dict[str, "queue.SimpleQueue[Report]"]
"""By child id, for the children that are running."""


def why_unavailable(providers: Mapping[str, bool]) -> str | None:
    """`providers` says of each whether its children start without the parent's conversation."""
    if providers.get(_PROVIDER):
        return None
    if providers:
        return f"This DSH profile's subagents ({', '.join(providers)}) inherit the conversation, so none can verify."
    return "This DSH profile has no subagent provider, so it cannot start a verifier."


@dataclass(frozen=True)
class ChildVerifier:
    session: str
    call: Call
    mailboxes: Mailboxes
    provider: str = _PROVIDER

    def run(
        self, prompt: str, *, workspace: str, env: Mapping[str, str], timeout: float, cancel: threading.Event
    ) -> str:
        child = str(uuid.uuid4())
        self.mailboxes[child] = queue.SimpleQueue()
        try:
            episode = {"provider": self.provider, "prompt": prompt, "workspace": workspace}
            self.call.notify("dsh.spawn", {"session": self.session, "child": child, **episode})
            report = self._wait(child, timeout, cancel)
        finally:
            del self.mailboxes[child]
        if report.problem:
            raise VerifierFailed(f"DSH could not run the verifier: {one_line(report.problem, 400)}")
        if report.stop_reason != "completed":
            raise VerifierFailed(f"the verifier did not finish; DSH stopped it with {one_line(report.stop_reason)!r}")
        return report.text

    def _wait(self, child: str, timeout: float, cancel: threading.Event) -> Report:
        give_up = time.monotonic() + timeout
        while not (cancelled := cancel.is_set()) and time.monotonic() < give_up:
            with contextlib.suppress(queue.Empty):
                return self.mailboxes[child].get(timeout=_POLL_SECONDS)
        self.call.notify("dsh.dismiss", {"child": child})
        if cancelled:
            raise VerifierFailed("the verification was cancelled")
        with contextlib.suppress(queue.Empty):  # The child should be gone before the agent goes on.
            self.mailboxes[child].get(timeout=_SECONDS_TO_STOP)
        raise VerifierFailed(f"the verifier timed out after {timeout:g} s; [verifier] timeout sets the limit")
