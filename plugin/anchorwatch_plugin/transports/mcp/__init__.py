"""The ledger tools over MCP."""
