"""Another tool's MCP server, working beside us in the real hosts."""

import json
import sys
from pathlib import Path

import pytest
import tomlkit

from support.anthropic_model import ToolCall

pytestmark = pytest.mark.host


def assert_its_tools_are_anchored(rig, call):
    rig.run(
        rig.write("notes.md"),
        call("save", {"name": "saved.txt"}),
        call("save", {"name": "no/such/folder.txt"}),
        call("tidy", {}),
    )
    assert rig.verdicts()[1:] == [
        "mcp__other__save OK",
        "mcp__other__save OK refused",
        "mcp__other__tidy DIVERGED lost-work",
    ]
    assert [[change.path for change in each.changes] for each in rig.anchors()[1:]] == [["saved.txt"], [], ["notes.md"]]
    assert "anchorwatch checked the disk" in rig.requests()[-1].text


@pytest.fixture
def server(workspace):
    return {"command": sys.executable, "args": [str(Path(__file__).with_name("other_mcp_server.py")), str(workspace)]}


def test_an_mcp_server_in_claude_code(claude, server):
    servers = json.dumps({"mcpServers": {"other": server | {"alwaysLoad": True}}})
    claude.options += ["--allowedTools", "mcp__other", "--mcp-config", servers]
    assert_its_tools_are_anchored(claude, lambda tool, arguments: ToolCall(f"mcp__other__{tool}", arguments))


def test_an_mcp_server_in_codex(any_codex, server):
    rig = any_codex
    config = tomlkit.parse(rig.config_file.read_text())
    config["mcp_servers"]["other"] = server | {"default_tools_approval_mode": "approve", "required": True}
    rig.config_file.write_text(tomlkit.dumps(config))
    assert_its_tools_are_anchored(rig, lambda tool, arguments: rig.call(f"mcp__other.{tool}", arguments))
