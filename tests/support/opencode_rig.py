"""The real opencode in a throwaway home, with only the model scripted."""

import json
import sys
from pathlib import Path

import pytest

from anchorwatch_plugin.hosts.opencode.launching import one_turn
from support.anthropic_model import Reply, ScriptedModel, ToolCall
from support.dsh_rig import do, servers_with
from support.hooked_rig import HookedRig

_PROGRAM = Path(sys.prefix, "node_modules", ".bin", "opencode")


class OpencodeRig(HookedRig):
    name = "opencode"

    def __init__(self, tmp_path, workspace, *, install=True):
        if not _PROGRAM.exists():
            pytest.skip("opencode is not installed; `python3 dev.py setup` installs it, with npm")
        super().__init__(tmp_path, workspace, _PROGRAM, ScriptedModel)
        self.configure()
        self.env |= {
            "OPENCODE_CONFIG_DIR": str(self.home),
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "ANTHROPIC_API_KEY": "dummy",
            "HTTPS_PROXY": self.model.url,  # It turns every other request down.
        }
        if install:
            self.install()

    def configure(self, **more):
        provider = {"settings": {"baseURL": f"{self.model.url}/v1"}, "models": {"gpt-5": {}}}
        settings = {"model": "anthropic/claude-sonnet-4-5", "providers": {"anthropic": provider}}
        (self.home / "opencode.json").write_text(json.dumps(settings | more))

    def trust(self):
        """It asks for none."""

    def servers(self):
        return servers_with("OPENCODE_CONFIG_DIR", self.home)

    def headless(self, task="Do the task.", *, resume=None):
        return self.start(one_turn(self.options, task, resume, str(self.folder / "bin" / "opencode")))

    def speaker(self, request):
        """None for the summariser and for titles."""
        is_summary = "You MUST summarize" in json.dumps(request.body["messages"][-1])
        return request.headers["x-opencode-session-id"] if request.tools and not is_summary else None

    def _decide(self, request):
        return super()._decide(request) if self.speaker(request) else Reply("## Objective\n- The work so far.")

    def write(self, path, content="x\n"):
        return ToolCall("write", {"path": str(path), "content": content})

    def edit(self, path, old, new, **more):
        return ToolCall("edit", {"path": str(path), "oldString": old, "newString": new, **more})

    def bash(self, command, **more):
        return ToolCall("shell", {"command": command, **more})

    def ledger(self, tool, **arguments):
        return ToolCall(tool, arguments)

    def subagent(self, task):
        return ToolCall("subagent", {"agent": "general", "description": "a part", "prompt": task})

    def compaction(self):
        """Steps after which the host compacts."""
        return [do(self.bash("echo 1"), input_tokens=190_000)]
