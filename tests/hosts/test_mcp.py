"""`anchorwatch mcp` under the official SDK's client."""

import asyncio
import json
import os
import sys

import psutil
import pytest
from mcp import Client, StdioServerParameters

from anchorwatch.ledger import Ledger
from anchorwatch.supervisor import Supervisor
from support.audits import python, report
from support.hook_driver import HookDriver
from support.waiting import wait_until


def connect(workspace, *options):
    arguments = ["-P", "-m", "anchorwatch_app", "mcp", *options]
    return Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ), cwd=workspace))


@pytest.fixture
def approving(configure):
    configure(f"[verifier]\ncommand = {json.dumps(python(f'print({report()!r})'))}\n")


def claims(store, session):
    return [each.claim for each in Ledger(store.session(session)).rounds()]


async def test_any_client_gets_a_ledger_that_its_next_run_carries_on(store, workspace, approving):
    async with connect(workspace) as client:
        tools = (await client.list_tools()).tools
        names = [tool.name for tool in tools]
        assert [bool(tool.annotations and tool.annotations.read_only_hint) for tool in tools] == [False, True, True]
        assert names == ["longhorizon_verify", "longhorizon_ledger", "longhorizon_state"]
        assert "REVIEWED" in (await client.call_tool(names[0], {"claim": "It works."})).content[0].text
        for tool, arguments in ((names[0], {"claim": " "}), (names[1], {"limit": "many"}), ("longhorizon_nap", {})):
            assert (await client.call_tool(tool, arguments)).is_error
    async with connect(workspace) as client:
        assert (
            "Round 1 reviewed, no tests run: It works." in (await client.call_tool("longhorizon_state")).content[0].text
        )
    assert [(each.info.host, each.phase) for each in store.summaries()] == [("mcp", "ended")]


async def test_a_call_goes_to_the_session_that_made_it(hooks, store, workspace, approving):
    codex = HookDriver(store, workspace, "codex", "other")
    hooks.send("PreToolUse", tool_name="mcp__anchorwatch__longhorizon_verify", tool_use_id="toolu_1")
    codex.send("SessionStart")
    async with connect(workspace) as client:
        await client.call_tool("longhorizon_verify", {"claim": "First."}, meta={"claudecode/toolUseId": "toolu_1"})
        await client.call_tool("longhorizon_verify", {"claim": "Second."}, meta={"sessionId": "other"})
    assert (claims(store, "night"), claims(store, "other")) == (["First."], ["Second."])


async def test_a_supervised_parent_or_a_named_session_is_found(store, workspace, approving):
    with Supervisor(store) as supervisor:
        supervisor.end(supervisor.start(workspace, session="earlier").session)
        supervisor.start(workspace, session="parent")
        for options in ((), ("--session", "earl")):
            async with connect(workspace, *options) as client:
                await client.call_tool("longhorizon_verify", {"claim": f"With {len(options)} options."})
    assert (claims(store, "parent"), claims(store, "earlier")) == (["With 0 options."], ["With 2 options."])


async def test_a_cancelled_call_ends_its_verifier_and_certifies_nothing(hooks, store, workspace, configure, tmp_path):
    pid = tmp_path / "verifier.pid"
    hanging = python(f"import os, time; open({str(pid)!r}, 'w').write(str(os.getpid())); time.sleep(600)")
    configure(f"[verifier]\ncommand = {json.dumps(hanging)}\n")
    hooks.send("SessionStart")
    async with connect(workspace) as client:
        is_alive = asyncio.Event()

        async def on_progress(*_):
            is_alive.set()

        options = {"meta": {"sessionId": "night"}, "progress_callback": on_progress}
        call = asyncio.create_task(client.call_tool("longhorizon_verify", {"claim": "Done."}, **options))
        await asyncio.wait_for(is_alive.wait(), 60)
        await asyncio.to_thread(wait_until, lambda: pid.exists() and pid.read_text())
        call.cancel()
        await asyncio.to_thread(wait_until, lambda: claims(store, "night"))
    assert not psutil.pid_exists(int(pid.read_text()))
    assert [each.verdict for each in Ledger(hooks.log).rounds()] == ["blocked"]
