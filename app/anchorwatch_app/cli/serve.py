"""`anchorwatch serve`."""

from anchorwatch_plugin.transports.jsonrpc import stdio


def serve() -> None:
    """Supervise any agent over JSON-RPC 2.0: one request a line on stdin, one reply a line on stdout.

    Send session.start, then tool.pre and tool.post around each tool call, then session.end.
    The other methods are session.prompt, turn.end, ledger.verify, ledger.state and epoch.begin.
    """
    stdio.serve()
