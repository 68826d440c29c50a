"""Who inspects the workspace: anything that starts with no conversation, takes a prompt and returns a report."""

import os
import shutil
import threading
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from anchorwatch.ledger.verifying.report import MAX_REPORT_BYTES
from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import one_line
from anchorwatch.model.usage import Usage
from anchorwatch.workspace.commands import run_command


class VerifierFailed(AnchorwatchError):
    """There is no report, so nothing is certified."""


class Audit(NamedTuple):
    """A report, with the tokens that it took."""

    report: str
    usage: Sequence[Usage]


class Verifier(Protocol):
    @property
    def provider(self) -> str: ...

    def run(
        self, prompt: str, *, workspace: str, env: Mapping[str, str], timeout: float, cancel: threading.Event
    ) -> str | Audit:
        """The report. Raises VerifierFailed, also once `timeout` seconds have passed or `cancel` is set."""


class CommandVerifier:
    """The prompt goes to stdin and the report comes from stdout. Its whole process tree ends with it."""

    def __init__(self, command: Sequence[str], provider: str = "command") -> None:
        self.command, self.provider = tuple(command), provider

    def run(
        self, prompt: str, *, workspace: str, env: Mapping[str, str], timeout: float, cancel: threading.Event
    ) -> str:
        program, *arguments = self.command
        try:
            finished = run_command(
                [find_program(program, workspace, env) or program, *arguments],
                cwd=workspace,
                env=env,
                timeout=timeout,
                cancel=cancel,
                limit=MAX_REPORT_BYTES,
                prompt=prompt.encode(errors="replace"),
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise VerifierFailed(
                f"the verifier program {program!r} could not start ({cause}); install it, or set [verifier] command"
            ) from error
        if finished.ending != "exited":
            raise VerifierFailed(
                {
                    "cancelled": "the verification was cancelled",
                    "timed-out": f"the verifier timed out after {timeout:g} s; [verifier] timeout sets the limit",
                    "overflowed": f"the verifier's report is larger than the limit of {MAX_REPORT_BYTES >> 20} MiB",
                }[finished.ending]
            )
        if finished.exit_code:
            said = mask((finished.errors or finished.output)[-8000:].decode(errors="replace"))
            last_words = one_line(said[-500:], 500) or "it printed nothing"
            raise VerifierFailed(f"the verifier exited with code {finished.exit_code}: {last_words}")
        return finished.output.decode("utf-8-sig", errors="replace")


def find_program(program: str, workspace: str, env: Mapping[str, str]) -> str | None:
    program = os.path.expanduser(program)
    return shutil.which(os.path.join(workspace, program) if os.path.dirname(program) else program, path=env.get("PATH"))
