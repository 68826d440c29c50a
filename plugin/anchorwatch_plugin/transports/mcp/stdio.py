"""The MCP server on this process's standard streams."""

import asyncio
import contextlib
import os
import signal
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, cast

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from anchorwatch.ledger.tools import TOOLS
from anchorwatch.model.errors import AnchorwatchError
from anchorwatch.model.inputs import refuse_device_as_stdin
from anchorwatch.store.sessions import Store
from anchorwatch.version import __version__
from anchorwatch_plugin.transports.limits import MAX_REQUEST_BYTES, leading_id, read_requests
from anchorwatch_plugin.transports.mcp.callers import Callers, Cancellation

_ONLY_READ = ("longhorizon_ledger", "longhorizon_state")
_PROGRESS_SECONDS = 2


async def _requests(refuse: Callable[[bytes], Awaitable[None]]) -> AsyncIterator[str]:
    """In place of the SDK's reader, which holds a line of any length."""
    with open(os.dup(0), "rb") as stream, open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)  # So that no child process can eat a request.
        lines = read_requests(stream)
        while line := await asyncio.to_thread(next, lines, b""):
            if len(line) > MAX_REQUEST_BYTES:
                await refuse(line)
            else:
                yield line.decode(errors="replace")


def serve(session: str | None = None, workspace: str = ".") -> None:
    """Returns once the input has ended."""
    refuse_device_as_stdin()
    store, root = Store(), os.path.realpath(workspace)
    callers = Callers(store, root, session)
    running: dict[Cancellation, asyncio.Future[str]] = {}

    async def list_tools(_context: Any, _params: Any) -> types.ListToolsResult:
        if not store.is_enabled(root):
            return types.ListToolsResult(tools=[])
        tools = [
            types.Tool(
                name=each.name,
                description=each.description,
                input_schema=each.schema,
                annotations=types.ToolAnnotations(read_only_hint=True) if each.name in _ONLY_READ else None,
            )
            for each in TOOLS
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        cancel, is_error = Cancellation(), False
        work = asyncio.to_thread(callers.answer, params.name, params.arguments or {}, context.meta or {}, cancel)
        running[cancel] = answer = asyncio.ensure_future(work)
        running[cancel].add_done_callback(lambda _: running.pop(cancel))
        try:
            began = time.monotonic()
            # A client may give up on a call that is silent for a minute, and a verification takes longer.
            while (await asyncio.wait([answer], timeout=_PROGRESS_SECONDS))[1]:
                await context.session.report_progress(time.monotonic() - began, message="Still at work")
            text = answer.result()
        except (AnchorwatchError, OSError) as error:
            text, is_error = str(error), True
        finally:
            cancel.set()
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=is_error)

    async def wind_up() -> None:
        for cancel in list(running):
            cancel.set()
        await asyncio.gather(*running.values(), return_exceptions=True)
        callers.close()

    async def stop() -> None:
        await wind_up()
        os._exit(0)  # The thread that reads stdin would hold up an ordinary exit.

    async def run() -> None:
        async def refuse(line: bytes) -> None:
            message = f"The request is longer than {MAX_REQUEST_BYTES // 2**20} MiB."
            error = types.ErrorData(code=types.INVALID_REQUEST, message=message)
            await replies.send(SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=leading_id(line), error=error)))

        server = Server("anchorwatch", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)
        with contextlib.suppress(NotImplementedError):  # On Windows.
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, lambda: asyncio.ensure_future(stop()))
        try:
            async with stdio_server(cast(Any, _requests(refuse))) as (requests, replies):
                await server.run(requests, replies, server.create_initialization_options())
        finally:
            await wind_up()

    asyncio.run(run())
