"""The real Claude Code in a throwaway home, with only the model scripted."""

import importlib.util
import json
from pathlib import Path

from support.anthropic_model import ScriptedModel, ToolCall
from support.dsh_rig import do
from support.hooked_rig import HookedRig

_PROGRAM = Path(importlib.util.find_spec("claude_agent_sdk").origin).parent / "_bundled" / "claude"
_OFFLINE = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_AUTOUPDATER",
)


class ClaudeRig(HookedRig):
    name = "claude-code"

    def __init__(self, tmp_path, workspace, *, install=True):
        super().__init__(tmp_path, workspace, _PROGRAM, ScriptedModel)
        self.hooks_file = self.home / "settings.json"
        self.options = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash,Agent"]
        self.env |= dict.fromkeys(_OFFLINE, "1") | {
            "CLAUDE_CONFIG_DIR": str(self.home),
            "CLAUDE_CODE_TMPDIR": self.env["TMPDIR"],
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
        }
        if install:
            self.install()

    def trust(self):
        """A headless run asks for none."""

    def headless(self, task="Do the task.", *, resume=None):
        return self.start([self.program, "-p", *self.options, *(["--resume", resume] if resume else []), "--", task])

    def speaker(self, request):
        """None for the summariser, and for the titles and suggestions that the terminal asks for."""
        if "TEXT ONLY" in json.dumps(request.body["messages"][-3:]):  # Reminders may follow the instruction.
            return None
        if not request.tools or "[SUGGESTION MODE" in json.dumps(request.body["messages"][-3:]):
            return None
        return request.headers.get("x-claude-code-agent-id") or request.headers["x-claude-code-session-id"]

    def write(self, path, content="x\n"):
        return ToolCall("Write", {"file_path": str(self.workspace / path), "content": content})

    def edit(self, path, old, new, **more):
        return ToolCall("Edit", {"file_path": str(self.workspace / path), "old_string": old, "new_string": new, **more})

    def bash(self, command, **more):
        return ToolCall("Bash", {"command": command, **more})

    def ledger(self, tool, **arguments):
        return ToolCall(f"mcp__anchorwatch__{tool}", arguments)

    def subagent(self, task, **more):
        return ToolCall("Agent", {"description": "a part", "prompt": task, **more})

    def compaction(self):
        """Steps after which the host compacts."""
        return [self.bash("echo 1"), self.bash("echo 2"), do(self.bash("echo 3"), input_tokens=990_000)]
