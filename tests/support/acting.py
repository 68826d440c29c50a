"""A worker with a whole session's life: prompts, claims, compactions, and an owner that can die."""

import contextlib
import json
import os
import subprocess
import sys

import psutil

from anchorwatch.ledger import Claim
from anchorwatch.ledger.verifying.verifiers import CommandVerifier
from anchorwatch.model.actions import Action, ActionKind
from anchorwatch.model.timeline_events import EventKind
from anchorwatch.model.todos import Todo, TodoChange
from support.waiting import wait_until
from support.worker import Worker

_OWNER = "import subprocess, sys\nfor line in sys.stdin:\n    print(subprocess.Popen(line.split()).pid, flush=True)"


def report(status="complete", *, evidence="", missing="", state=""):
    """What a verifier's model would write."""
    sections = {"Evidence": evidence, "Missing": missing}
    lines = [f"Status: {status}", "Integrity: clean", "Contract audit: aligned"]
    for title, text in sections.items():
        lines += [f"{title}:", *(f"- {line}" for line in text.splitlines())]
    return "\n".join([*lines, f"Task state: {state}"])


def verifier_command(says, *, first="pass"):
    return [sys.executable, "-I", "-c", f"import sys; sys.stdin.read(); {first}; print({says!a})"]


class Agent(Worker):
    """Its steps can be chained."""

    def __init__(self, supervisor, workspace, name, host="generic", **options):
        workspace.mkdir(parents=True, exist_ok=True)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.owner = subprocess.Popen([sys.executable, "-I", "-S", "-c", _OWNER], cwd=workspace, text=True, **pipes)
        self.left = []
        self._env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
        super().__init__(supervisor, workspace, name, host=host, pid=self.owner.pid, env=self._env, **options)

    def finish(self, call, *outcome, **fields):
        super().finish(call, *outcome, **fields)
        return self

    def prompt(self, text="Port the parser."):
        self.supervisor.prompt(self.session, text)
        return self

    def say(self, text, agent=None):
        self.supervisor.message(self.session, text, agent)
        wait_until(lambda: any(each.text == text for each in self._latest(EventKind.MESSAGE)))
        return self

    def plan(self, *todos):
        """Each is a text and its status."""
        todos = tuple(Todo(*each) for each in todos)
        self.finish(self.begin(Action.read(tool="todo_write", todos=TodoChange(todos))))
        wait_until(lambda: self.log.summary().todos == todos)
        return self

    @contextlib.contextmanager
    def delegating(self, task, agent):
        call = self.begin(Action("Agent", ActionKind.WRAPPER, detail=json.dumps({"prompt": task})))
        self.supervisor.subagent(self.session, agent, task)
        yield
        self.finish(call)

    def _latest(self, kind):
        self.log.summary()
        return self.log.timeline.events(kind, last=1)

    def put(self, path, text):
        super().put(path, text)
        return self

    def text(self, path):
        return (self.workspace / path).read_text(encoding="utf-8")

    def run(self, command, agent=None):
        call = self.begin(Action.shell(command), agent=agent)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(command, shell=True, cwd=self.workspace, env=self._env, text=True, **pipes)
        return self.finish(call, exit_code=done.returncode, output=done.stdout)

    def spawn(self, command):
        print(command, file=self.owner.stdin, flush=True)
        self.left.append(psutil.Process(int(self.owner.stdout.readline())))

    def leave_running(self, command):
        call = self.begin(Action.shell(f"{command} &"))
        self.spawn(command)
        return self.finish(call, exit_code=0)

    def claim(self, text, says=None, *, first="pass", **claim):
        """`first` is Python that the verifier runs before it answers."""
        verifier = CommandVerifier(verifier_command(says or report(evidence="it was read"), first=first))
        self.supervisor.verify(self.session, Claim(text, **claim), verifier=verifier)
        return self

    def compact(self, summary="The work goes on.", **details):
        self.handoff = self.supervisor.epoch_begin(self.session, summary, trigger="pressure", **details).handoff
        return self

    def wait(self, reason):
        self.supervisor.waiting(self.session, reason)
        return self

    def turn_end(self, message=None):
        self.supervisor.turn_end(self.session, message)
        return self

    def end(self):
        self.supervisor.end(self.session)
        return self

    def crash(self):
        self.owner.kill()
        self.owner.wait()
        self.supervisor.release(self.session)
        return self

    def dispose(self):
        for process in self.left:
            with contextlib.suppress(psutil.Error):
                process.kill()
        self.owner.kill()
        self.owner.communicate()
