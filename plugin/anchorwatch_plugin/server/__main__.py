from anchorwatch_plugin.server.stdio import serve

serve()
