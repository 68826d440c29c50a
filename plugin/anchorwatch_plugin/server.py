"""An installed bridge names this module, so it must not move."""

from anchorwatch.model.loading import lasting_imports

if __name__ == "__main__":
    with lasting_imports():
        from anchorwatch_plugin.transports.jsonrpc.stdio import serve
    serve()
