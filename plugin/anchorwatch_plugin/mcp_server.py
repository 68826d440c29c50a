"""Hosts' settings name this module, so it must not move."""

from anchorwatch_plugin.transports.mcp.stdio import serve

if __name__ == "__main__":
    serve()
