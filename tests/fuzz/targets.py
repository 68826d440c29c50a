"""The parsers that we wrote. Each target takes any bytes, and raises only if a promise is broken."""

import contextlib
import io
import json
import tempfile
from pathlib import Path

from anchorwatch.anchors.command_paths import CommandPaths
from anchorwatch.ledger import Round, read_run
from anchorwatch.ledger.guard.citations import Citations
from anchorwatch.ledger.rounds import ledger_file
from anchorwatch.ledger.tools import describe_round
from anchorwatch.ledger.verifying.judging import with_checks, with_report
from anchorwatch.ledger.verifying.report import parse_report
from anchorwatch.ledger.weakening.flags import flag_weakened
from anchorwatch.model.actions import Inapplicable
from anchorwatch.model.secrets import mask
from anchorwatch.model.text import printable
from anchorwatch.store import codec
from anchorwatch.store.foreign import open_folder
from anchorwatch.supervisor import Supervisor
from anchorwatch_plugin.hosts import generic
from anchorwatch_plugin.hosts.dsh import tool_calls
from anchorwatch_plugin.hosts.methods import Method
from anchorwatch_plugin.hosts.patches.applying import file_edits
from anchorwatch_plugin.hosts.patches.parsing import BadPatch, parse_patch, patch_in_command
from anchorwatch_plugin.transports.jsonrpc import public_methods, wire
from anchorwatch_plugin.transports.jsonrpc.rpc import Server

PROGRESS = ("complete", "clean", "aligned")
DIVIDER = b"\n=====\n"
"""Between the parts of an input that stands for several files."""
_NO_WORKSPACE = "/no/such/workspace"


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def report(data: bytes) -> None:
    text = mask(_text(data))
    parsed = parse_report(text)
    entry = with_checks(with_report(Round(1), parsed), strict_tests=False)
    assert entry.progress != bool(entry.reasons)
    if entry.progress:
        letters = "".join(filter(str.isalpha, printable(text).lower()))
        assert all(word in letters for word in PROGRESS) and not parsed.problems
    assert codec.decode(codec.encode(entry), Round) == entry
    describe_round(entry).encode()
    assert Citations(parsed.evidence_text, _NO_WORKSPACE).files() == []


def patch(data: bytes) -> None:
    """A patch, or a command that holds one; then the file that it is applied to."""
    given, divided, before = data.partition(DIVIDER)
    folder, text = patch_in_command(_text(given)) or ("", _text(given))
    with contextlib.suppress(BadPatch):
        edits = file_edits(parse_patch(text), folder)
        assert len({edit.path for edit in edits}) == len(edits)
        for edit in edits:
            with contextlib.suppress(Inapplicable):
                assert isinstance(edit.predict(before if divided else None), bytes | None)


def naming(data: bytes) -> None:
    """A command, then a path."""
    command, _, path = map(_text, data.partition(DIVIDER))
    path = path[:256]  # The cost grows with the square of its depth, and no real path is hundreds of folders deep.
    named = CommandPaths.of_text(command, _NO_WORKSPACE, "src")
    assert named.names(path) or not named.names_itself(path)
    # A word on a line before it keeps its meaning, unless what follows makes the whole text unreadable.
    longer = CommandPaths.of_text(f"rm kept/file.txt\n{command}", _NO_WORKSPACE)
    assert longer.names_itself("kept/file.txt") or not longer.paths


def suites(data: bytes) -> None:
    """A file before and after, read as each kind of test file and check script."""
    old, _, new = data.partition(DIVIDER)
    names = ("test_a.py", "a.test.js", "a_test.go", "a.rs", "package.json", "Makefile", "pyproject.toml", "setup.cfg")
    checks = ["npm test", "make test", "cargo test"]
    for name in (*names, "Cargo.toml"):
        assert all(printable(flag.key) == flag.key for flag in flag_weakened({name: (old, new)}, checks))
        assert flag_weakened({name: (new, new)}, checks) == []


def ledger(data: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, ledger_file.LEDGER)
        path.write_bytes(data)
        state, rounds, _ = read_run(folder)
        assert sorted(state.verified_rounds + state.rejected_rounds) == [entry.round for entry in rounds]
        for entry in rounds:
            assert entry.round in state.rejected_rounds or (entry.verdict, entry.integrity, entry.contract) == PROGRESS
            describe_round(entry).encode()
        following = Round(1, "the next append", "", "", *PROGRESS)
        ledger_file.append(path, "run", following)
        after = read_run(folder)[1]
        assert following in after
        assert [entry for entry in after if entry.round != 1] == [entry for entry in rounds if entry.round != 1]


def anchors(data: bytes) -> None:
    """The files of one anchor, then the session's events. An empty part is a missing file."""
    names = [f"00001-write#1/{name}" for name in ("intent.json", "pre.json", "post.json", "verdict", "note")]
    with tempfile.TemporaryDirectory() as folder:
        for name in (names[0], "00002-read#2/pre.json"):
            Path(folder, name).parent.mkdir()
        Path(folder, "00002-read#2/pre.json").write_text('{"at": 1}')
        for name, content in zip((*names, "events.jsonl"), data.split(DIVIDER), strict=False):
            if content:
                Path(folder, name).write_bytes(content)
        with contextlib.closing(open_folder(folder)) as tree:
            assert tree.summary().anchors == 2
            timeline = tree.timeline
            for row in timeline.rows():
                assert all(printable(text) == text for text in (row.tool, row.text, row.note, row.damage))
                assert not (row.damage and row.verdict == "OK")
            codec.dumps([timeline.events(), timeline.files(), timeline.changes_after(-1), timeline.processes()])


def _adapt(params: object, _call: object) -> None:
    if isinstance(params, public_methods.Pre):
        for adapter in (generic, tool_calls):
            for edit in adapter.to_action(params.tool, params.args).edits:
                with contextlib.suppress(Inapplicable):
                    edit.predict(b"one\r\ntwo\n")


def protocol(data: bytes) -> None:
    """Requests are read and checked as ever, but not carried out: they could name any folder on this machine."""
    methods = {name: Method(method.params, _adapt) for name, method in public_methods.methods(Supervisor()).items()}
    output = io.BytesIO()
    Server(methods, output).serve(io.BytesIO(data + b'\n{"jsonrpc":"2.0","id":"last","method":"none"}\n'))
    replies = [json.loads(line) for line in output.getvalue().splitlines()]
    assert "last" in [reply["id"] for reply in replies]
    for reply in replies:
        json.dumps(reply, allow_nan=False)
        assert "result" in reply or reply["error"]["code"] != wire.Code.INTERNAL_ERROR, reply


TARGETS = {target.__name__: target for target in (report, patch, naming, suites, ledger, anchors, protocol)}
