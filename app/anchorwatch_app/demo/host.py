"""The agent's own process: real tools, each call reported to a real Supervisor.

It takes its steps from stdin, a JSON line each, and ends when stdin does, so it cannot outlive the demo.
"""

import itertools
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import msgspec

from anchorwatch import Action, Claim, Outcome, Supervisor
from anchorwatch.model.actions import Inapplicable, replace_literal

SESSION = "demo"


class Reply(msgspec.Struct):
    number: int | None = None
    """Of the anchor, or of the round."""
    text: str = ""


class Host:
    """Each public method is a step that the script can ask for."""

    def __init__(self, supervisor: Supervisor, session: str = SESSION) -> None:
        self._supervisor, self._session = supervisor, session
        self._calls = (f"{os.getpid()}-{number}" for number in itertools.count(1))

    def start(self) -> Reply:
        return Reply(text=self._supervisor.start(Path.cwd(), "scripted", session=self._session).brief or "")

    def prompt(self, text: str) -> None:
        self._supervisor.prompt(self._session, text)

    def say(self, text: str) -> None:
        self._supervisor.message(self._session, text)

    def read(self, path: str) -> Reply:
        return self._call(Action.read(path), lambda: Path(path).read_bytes())

    def write(self, path: str, content: str) -> Reply:
        return self._call(Action.write(path, content.encode()), lambda: Path(path).write_bytes(content.encode()))

    def lose_write(self, path: str, content: str) -> Reply:
        """The file is made and the bytes never follow, yet the tool reports success."""
        return self._call(Action.write(path, content.encode()), Path(path).touch)

    def begin_write(self, path: str, content: str) -> Reply:
        """Stops half way, with the call still open, to be killed there."""
        anchor = self._supervisor.pre(self._session, next(self._calls), Action.write(path, content.encode()))
        Path(path).write_bytes(content.encode()[: len(content) // 2])
        return Reply(anchor)

    def edit(self, path: str, old: str, new: str) -> Reply:
        file, change = Path(path), (old.encode(), new.encode())
        action = Action.edit(path, *change)
        return self._call(action, lambda: file.write_bytes(replace_literal(file.read_bytes(), *change)))

    def bash(self, command: str) -> Reply:
        def run() -> Outcome:
            done = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            return Outcome(exit_code=done.returncode, output=done.stdout + done.stderr)

        return self._call(Action.shell(command), run)

    def verify(self, claim: str, item: str) -> Reply:
        return Reply(self._supervisor.verify(self._session, Claim(claim, item=item)).round)

    def compact(self, summary: str) -> Reply:
        return Reply(text=self._supervisor.epoch_begin(self._session, summary, trigger="pressure").handoff or "")

    def end_turn(self, message: str) -> Reply:
        return Reply(text=self._supervisor.turn_end(self._session, message) or "")

    def finish(self, message: str) -> None:
        self._supervisor.turn_end(self._session, message)
        self._supervisor.end(self._session)

    def _call(self, action: Action, tool: Callable[[], object]) -> Reply:
        call = next(self._calls)
        anchor = self._supervisor.pre(self._session, call, action)
        try:
            result = tool()
        except (Inapplicable, FileNotFoundError) as error:  # The operator is free to restore any file meanwhile.
            result = Outcome("refused", output=str(error))
        outcome = result if isinstance(result, Outcome) else Outcome()
        self._supervisor.post(self._session, call, outcome)
        return Reply(anchor, outcome.output)


def main() -> None:
    with Supervisor() as supervisor:
        host = Host(supervisor)
        for line in sys.stdin.buffer:
            step, *arguments = msgspec.json.decode(line, type=list[str])
            sys.stdout.buffer.write(msgspec.json.encode(getattr(host, step)(*arguments) or Reply()) + b"\n")
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
