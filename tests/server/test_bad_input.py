"""Whatever comes in gets a JSON-RPC error that names the cause, and the server goes on."""

import json
import os

from hypothesis import given
from hypothesis import strategies as st

from anchorwatch_plugin.transports.jsonrpc import wire
from anchorwatch_plugin.transports.limits import MAX_DEPTH

MALFORMED = [
    (b"{not json", -32700, "not JSON"),
    (b'{"jsonrpc": "2.0", "id": NaN}', -32700, "NaN"),
    (b'{"caf\xe9": 1}', -32700, "UTF-8"),
    ("{}".encode("utf-16"), -32700, "UTF-8"),
    (b'{"id": ' + b"9" * 5000 + b"}", -32700, "not JSON"),
    (b"[]", -32600, "batches"),
    (b"42", -32600, "one JSON object"),
    (b'{"jsonrpc": "2.0", "id": {}, "method": "x"}', -32600, "`id`"),
    (b'{"id": 1, "method": "session.end"}', -32600, "jsonrpc"),
    (b'{"jsonrpc": "2.0", "id": 1, "method": 5}', -32600, "`method`"),
    (b'{"jsonrpc": "2.0", "id": 1, "method": "nope"}', -32601, "nope"),
    (b'{"jsonrpc": "2.0", "id": 1, "method": "session.end", "params": ["s"]}', -32602, "object"),
]


def test_malformed_lines(client, workspace):
    for line, code, cause in MALFORMED:
        client.send_line(line)
        error = client.receive()["error"]
        assert (error["code"], cause in error["message"]) == (code, True), (line, error)
    client.start(workspace)
    assert client.write(workspace / "a.txt")["verdict"] == "OK"


def test_wrong_params_record_nothing(client, workspace, store):
    client.start(workspace)
    start = {"session": "t", "workspace": str(workspace), "host": "generic"}
    pre = {"session": "s", "call": "c", "tool": "write"}
    edit = {"file_path": "a", "old_string": "a", "new_string": "b"}
    for method, params, code, cause in [
        ("session.start", {"host": "generic"}, -32602, "workspace"),
        ("session.start", start | {"workspace": str(workspace / "gone")}, -32602, "not a folder"),
        ("session.start", start | {"workspace": "a\0b"}, -32602, "workspace"),
        ("session.start", start | {"host": "vim"}, -32602, "'generic'"),
        ("session.start", start | {"pid": 2**32}, -32602, "No process"),
        ("session.start", start | {"adopt": "nobody"}, -32001, "nobody"),
        ("session.prompt", {"session": "s", "text": 5}, -32602, "text"),
        ("tool.pre", pre | {"session": "nobody"}, -32001, "nobody"),
        ("tool.pre", pre | {"args": "a.txt"}, -32602, "args"),
        ("tool.pre", pre | {"args": {"file_path": "a.txt"}}, -32602, "args.content"),
        ("tool.pre", pre | {"args": {"file_path": "a\0", "content": ""}}, -32602, "NUL"),
        ("tool.pre", pre | {"args": {"file_path": "a", "content": "\ud800"}}, -32602, "surrogate"),
        ("tool.pre", pre | {"tool": "edit", "args": edit | {"replace_all": "false"}}, -32602, "replace_all"),
        ("tool.post", {"session": "s", "call": "c", "outcome": "ok"}, -32602, "needs its pre"),
        ("tool.post", {"session": "s", "call": "c", "outcome": "fine"}, -32602, "outcome"),
        ("ledger.verify", {"session": "s", "claim": " "}, -32602, "empty"),
        ("ledger.verify", {"session": "s", "claim": "Done."}, -32602, "[verifier]"),
        ("ledger.verify", {"session": "s", "claim": "Done.", "item": 9}, -32602, "9"),
        ("epoch.begin", {"session": "s", "budget": -1}, -32602, "budget"),
    ]:
        error = client.error(method, **params)
        assert (error["code"], cause in error["message"]) == (code, True), (method, params, error)
    assert [(each.info.id, each.rows) for each in store.summaries()] == [("s", 1)]
    assert client.write(workspace / "a.txt")["verdict"] == "OK"


def test_an_ended_session_takes_no_more_calls(client, workspace):
    client.start(workspace)
    client.call("session.end", session="s")
    assert client.error("tool.pre", session="s", call="c", tool="glob")["code"] == -32001


def test_a_wrong_setting_is_named_with_its_file_and_the_allowed_values(client, workspace, configure, store):
    configure('sampling = "often"')
    message = client.start(workspace)["warning"]
    assert all(each in message for each in ("sampling", str(store.config.path), "sparse"))
    configure('sampling = "sparse"')
    assert "warning" not in client.start(workspace)


def test_no_name_steers_a_path_out_of_the_store(client, workspace, store, tmp_path):
    before = set(os.listdir(tmp_path)) | {"store"}
    for name in ("../../escaped", str(tmp_path / "escaped"), "..", "a\0b", "\ud800", "x" * 1000):
        folder = client.start(workspace, name)["dir"]
        assert client.act(name, {}, session=name)["verdict"] == "OK"
        assert os.path.dirname(os.path.realpath(folder)) == os.path.realpath(store.sessions_dir)
        assert len(os.listdir(os.path.join(folder, "anchors"))) == 1
    assert (set(os.listdir(tmp_path)), os.listdir(workspace)) == (before, [])


_TEXT = st.text('[]{},"\\ aé\n', max_size=12)
_JSON = st.recursive(st.none() | st.integers() | _TEXT, lambda inner: st.lists(inner) | st.dictionaries(_TEXT, inner))


@given(_JSON)
def test_brackets_and_quotes_inside_strings_do_not_count_as_nesting(value):
    def depth(node):
        children = node.values() if isinstance(node, dict) else node
        return 1 + max(map(depth, children), default=0) if isinstance(node, list | dict) else 0

    def refusal(params):
        try:
            wire.parse(json.dumps({"jsonrpc": "2.0", "method": "m", "params": params}).encode())
        except wire.Refusal as error:
            return error.code
        return None

    while depth(value) < MAX_DEPTH - 1:
        value = [value]
    assert (refusal(value), refusal([value])) == (None, wire.Code.OVER_LIMIT)
