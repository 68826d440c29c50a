"""What the rigs of Claude Code and Codex share. They are used like DSH's."""

import contextlib
import json
import os
import shlex
import sys
from pathlib import Path
from unittest import mock

from anchorwatch.store.sessions import Store
from anchorwatch_plugin.hooks.fallback import server_is_running
from anchorwatch_plugin.hosts.registry import find_host
from support.anthropic_model import Reply, ToolCall
from support.dsh_rig import Rig, do, effect
from support.shells import SHELL
from support.waiting import wait_until

ANCHORWATCH = (sys.executable, "-P", "-m", "anchorwatch_app")


def stop_hook_server(store):
    """A server whose socket is gone exits."""

    def is_gone():
        (store.home / "run" / "socket").unlink(missing_ok=True)
        return not server_is_running(store.home / "run")

    wait_until(is_gone, "the hook server to exit")


class HookedRig(Rig):
    """The root is the first session to speak in a host's process. Subagents and verifiers take `child_script`."""

    name = ""

    def __init__(self, tmp_path, workspace, program, model):
        self.folder, self.workspace, self.store = tmp_path / self.name, workspace, Store()
        self.script, self.child_script, self.summaries = [], [], []
        self.root, self._processes, self.program = None, [], str(program)
        self.options = []
        """Added to the host's command line."""
        self.model = model(self._decide)
        self.home, temporary, programs = (self.folder / each for each in ("home", "tmp", "bin"))
        for folder in (self.home, temporary, programs):
            folder.mkdir(parents=True)
        (programs / program.name).symlink_to(program)  # Ahead of any that the developer has installed.
        self.env = {
            "PATH": os.pathsep.join([str(programs), os.defpath]),
            "HOME": os.environ["HOME"],
            "TMPDIR": str(temporary),
            "SHELL": SHELL,
            "LANG": "C.UTF-8",
            "ANCHORWATCH_HOME": str(self.store.home),
            "ANCHORWATCH_MONITOR": "0",
        }

    def __exit__(self, *failure):
        try:
            super().__exit__(*failure)
        finally:
            stop_hook_server(self.store)
        with contextlib.suppress(FileNotFoundError):
            assert "Traceback" not in (said := (self.store.home / "run" / "server.log").read_text()), said

    def install(self):
        with mock.patch.dict(os.environ, self.env, clear=True):
            find_host(self.name).plan_install().apply()

    def add_other_tool(self):
        """Give other_tool.py a PreToolUse hook. Returns its log."""
        log, script = self.folder / "other.log", Path(__file__).with_name("other_tool.py")
        settings = json.loads(self.hooks_file.read_text()) if self.hooks_file.exists() else {}
        handler = {"type": "command", "command": shlex.join([sys.executable, "-S", "-I", str(script), str(log)])}
        settings.setdefault("hooks", {}).setdefault("PreToolUse", []).append({"hooks": [handler]})
        self.hooks_file.write_text(json.dumps(settings))
        self.trust()
        return log

    def once(self, condition):
        """A step that holds the model's reply until the condition is true."""
        return effect(wait_until, condition)

    def servers(self):
        return []  # The hook server outlives a host.

    def requests(self, session=None):
        return [each for each in self.model.requests if self.speaker(each) == (session or self.root)]

    def child_requests(self):
        return [each for each in self.model.requests if self.speaker(each) not in (self.root, None)]

    def _decide(self, request):
        if (speaker := self.speaker(request)) is None:
            return Reply("<summary>A summary of the work so far.</summary>")
        self.root = self.root or speaker
        steps = self.script if speaker == self.root else self.child_script
        while steps:
            step = steps.pop(0)
            if (answer := step(request) if callable(step) else step) is not None:
                return (
                    Reply(answer) if isinstance(answer, str) else do(answer) if isinstance(answer, ToolCall) else answer
                )
        return Reply("Done.")
