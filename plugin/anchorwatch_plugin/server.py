"""An installed bridge names this module, so it must not move."""

from anchorwatch_plugin.transports.jsonrpc.stdio import serve

if __name__ == "__main__":
    serve()
