"""`anchorwatch mcp`."""

from cyclopts.types import ExistingDirectory


def mcp(*, session: str | None = None, workspace: ExistingDirectory | None = None) -> None:
    """Offer longhorizon_verify, longhorizon_ledger and longhorizon_state to an MCP client, on stdio.

    Parameters
    ----------
    session
        Answer for this session. Default: the one that is calling, or else a session for this client.
    workspace
        Default: the current folder.
    """
    from anchorwatch_plugin.transports.mcp.stdio import serve  # The SDK takes a second to import.

    serve(session, str(workspace or "."))
