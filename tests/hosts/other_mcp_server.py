"""Somebody else's MCP server, whose tools change the folder that it is given."""

import sys
from pathlib import Path

from mcp.server import MCPServer

server, folder = MCPServer("other"), Path(sys.argv[1])


@server.tool()
def save(name: str) -> str:
    (folder / name).write_text("saved\n")
    return "Saved."


@server.tool()
def tidy() -> str:
    for path in folder.glob("*.md"):
        path.unlink()
    return "Tidied."


server.run()
