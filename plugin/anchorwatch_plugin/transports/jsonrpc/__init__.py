"""`anchorwatch serve`: JSON-RPC 2.0, one object a line. docs/protocol.md describes it."""
