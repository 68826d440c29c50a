"""The real Codex in a throwaway home, with only the model scripted."""

import json

import tomlkit
from codex_cli_bin import bundled_codex_path

from anchorwatch_plugin.hosts.codex.trust import listed_hooks
from support.anthropic_model import ToolCall
from support.dsh_rig import do
from support.hooked_rig import HookedRig
from support.responses_model import responses_model

# The model's name selects the tools: this one calls them directly, and the default one from a script.
_DIRECT_TOOLS = "gpt-5.5"
_CONFIG = """\
model_provider = "scripted"
approval_policy = "never"
model_auto_compact_token_limit = 50000
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
request_max_retries = 0
stream_max_retries = 0
"""


def patch_text(body):
    return f"*** Begin Patch\n{body}*** End Patch\n"


def marked(mark, text):
    return "".join(f"{mark}{line}\n" for line in text.splitlines())


class CodexRig(HookedRig):
    name = "codex"

    def __init__(self, tmp_path, workspace, *, install=True, code_mode=False):
        super().__init__(tmp_path, workspace, bundled_codex_path(), responses_model)
        self.hooks_file, self.config_file = self.home / "hooks.json", self.home / "config.toml"
        self.code_mode = code_mode
        self.options = ["--skip-git-repo-check", "-s", "workspace-write", *([] if code_mode else ["-m", _DIRECT_TOOLS])]
        self.env |= {"CODEX_HOME": str(self.home), "SCRIPTED_KEY": "dummy"}
        self.config_file.write_text(_CONFIG.format(url=self.model.url))
        if install:
            self.install()
            self.trust()

    def trust(self):
        """Store what /hooks stores when a person trusts every hook of this throwaway home."""
        config = tomlkit.parse(self.config_file.read_text())
        state = config.setdefault("hooks", tomlkit.table(True)).setdefault("state", tomlkit.table(True))
        for hook in listed_hooks(self.program, self.home, self.env):
            state[hook["key"]] = {"trusted_hash": hook["currentHash"]}
        self.config_file.write_text(tomlkit.dumps(config))

    def headless(self, task="Do the task.", *, resume=None):
        return self.start([self.program, "exec", *self.options, *(["resume", resume] if resume else []), task])

    def speaker(self, request):
        """None for the summariser."""
        turn = json.loads(request.headers["x-codex-turn-metadata"])
        is_a_title = request.body.get("text", {}).get("format")
        return turn["thread_id"] if turn["request_kind"] == "turn" and not is_a_title else None

    def call(self, name, arguments):
        if not self.code_mode:
            return ToolCall(name, arguments)
        return ToolCall("exec", f"text(await tools.{name.replace('.', '__')}({json.dumps(arguments)}))")

    def patch(self, body):
        return self.call("apply_patch", patch_text(body))

    def write(self, path, content="x\n"):
        return self.patch(f"*** Add File: {path}\n{marked('+', content)}")

    def edit(self, path, old, new):
        """Of whole lines."""
        return self.patch(f"*** Update File: {path}\n@@\n{marked('-', old)}{marked('+', new)}")

    def bash(self, command, **more):
        return self.call("exec_command", {"cmd": command, "login": False, **more})

    def ledger(self, tool, **arguments):
        return self.call(f"mcp__anchorwatch.{tool}", arguments)

    def subagent(self, task):
        if self.code_mode:
            return ToolCall("collaboration.spawn_agent", {"message": task, "task_name": "part", "fork_turns": "none"})
        return ToolCall("multi_agent_v1.spawn_agent", {"message": task})

    def compaction(self):
        """Steps after which the host compacts."""
        return [do(self.bash("echo 1"), input_tokens=60_000)]
