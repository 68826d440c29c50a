"""`epoch.begin`, as any agent would call it."""

from anchorwatch.session.epochs import sent_handoff
from support.rpc_client import Client


def test_a_handoff_within_the_budget_for_each_agent(store, workspace):
    request = "Port the parser — 保持绿色.\r\n  Keep the spacing."
    with Client() as client:
        client.start(workspace)
        client.call("session.prompt", session="s", text=request)
        whole = client.call("epoch.begin", session="s", summary="The lexer is ported.")
        refusal = client.error("epoch.begin", session="s", budget=-1)
        cut = client.call("epoch.begin", session="s", summary="漢" * 5000, budget=900)
        child = client.call("epoch.begin", session="s", agent="child")

    assert [each["epoch"] for each in (whole, cut, child)] == [2, 3, 2] and "budget" in refusal["message"]
    whole, cut = whole["handoff"], cut["handoff"]
    assert request in whole and "The lexer is ported." in whole and whole == sent_handoff(store.session("s"), 2)
    assert request in cut and len(cut.encode()) <= 900 and "[Left out to fit: part of the summary" in cut
