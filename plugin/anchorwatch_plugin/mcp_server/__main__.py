from anchorwatch_plugin.mcp_server.stdio import serve

serve()
