"""A scripted agent whose tools really act on the disk, under a real supervisor."""

import itertools
import os
import subprocess

from anchorwatch import Action, Outcome


def kinds(judgement):
    return sorted({finding.kind.value for finding in judgement.findings})


def told(judgement):
    """The verdict and the kinds of finding, in a form that reads well in an assertion."""
    return " ".join([judgement.verdict or "unanchored", *kinds(judgement)])


class Worker:
    def __init__(self, supervisor, workspace, session="night", **options):
        self.supervisor, self.workspace, self.session = supervisor, workspace, session
        self.started = supervisor.start(workspace, session=session, **options)
        self.log = supervisor.log(session)
        self.judgements = []
        self._calls = itertools.count(1)

    def begin(self, action, **options):
        call = f"call-{next(self._calls)}"
        self.supervisor.pre(self.session, call, action, **options)
        return call

    def finish(self, call, *outcome, **fields):
        self.judgements.append(self.supervisor.post(self.session, call, Outcome(*outcome, **fields)))
        return self.judgements[-1]

    def act(self, action, effect=lambda: None, status="ok", **options):
        call = self.begin(action, **options)
        effect()
        return self.finish(call, status)

    def put(self, path, text):
        """Change the disk with no tool call."""
        file = self.workspace / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(os.fsencode(text))

    def write(self, path, text, *, lands=None):
        return self.act(Action.write(path, os.fsencode(text)), lambda: self.put(path, text if lands is None else lands))

    def edit(self, path, old, new):
        edited = (self.workspace / path).read_text().replace(old, new)
        return self.act(Action.edit(path, old.encode(), new.encode()), lambda: self.put(path, edited))

    def read(self, path):
        return self.act(Action.read(path))

    def bash(self, command, cwd=None, running=False):
        call = self.begin(Action.shell(command), cwd=cwd)
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        done = subprocess.run([os.environ["SHELL"], "-c", command], cwd=self.workspace / (cwd or ""), **quiet)
        return self.finish(call, exit_code=done.returncode, running=running)

    def alarms(self):
        return [each.findings for each in self.judgements if each.verdict == "DIVERGED"]
