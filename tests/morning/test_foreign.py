import codecs
import json
import os
import shutil
import subprocess
import sys

import pytest

from anchorwatch.model.errors import BadRequest
from anchorwatch.store.foreign import open_folder
from support.mornings import HOSTILE, cli

SHA = "5e" * 32


def put(tree, number, tool="write", expect=SHA, observed=SHA, verdict="OK", note=None):
    folder = tree / f"{number:05}-{tool}#{number}"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "intent.json").write_text(json.dumps({"action": f"{tool}#{number}", "expect": expect}))
    (folder / "pre.json").write_text(json.dumps({"at": 1_700_000_000_000 + number, "note": "auto"}))
    if note:
        (folder / "note").write_text(note)
    if verdict:
        (folder / "post.json").write_text(json.dumps({"at": 1_700_000_000_001 + number, "observed": observed}))
        (folder / "verdict").write_text(verdict)
    return folder


def put_run(folder, **fields):
    folder.mkdir(parents=True)
    line = {"schemaVersion": 1, "eventId": "s-x:000001", "ts": 1, "type": "round", "round": 1, "claim": "It builds."}
    line |= {"verdict": "complete", "integrity": "clean", "contract": "aligned"} | fields
    (folder / "ledger.jsonl").write_text(json.dumps(line) + "\n")
    return folder


def verdicts(folder):
    folder.summary()
    return [(row.anchor, row.verdict) for row in folder.timeline.rows()]


@pytest.fixture
def tree(tmp_path):
    folder = tmp_path / "tree"
    put(folder, 1)
    put(folder, 2, "pwsh", "ok", "ok", "DIVERGED", "prev-target-tampered: notes.txt")
    put(folder, 3, observed="absent", verdict="DIVERGED")
    put(folder, 4, verdict=None)
    return folder


def test_log_says_what_the_records_show_and_what_they_cannot(tree):
    anchors = cli("log", tree, "--json").json
    assert [(each["tool"], each["verdict"]) for each in anchors] == [
        ("write", "OK"),
        ("pwsh", "DIVERGED"),
        ("write", "DIVERGED"),
        ("write", None),
    ]
    assert [(each["kind"], each.get("path")) for each in anchors[1]["findings"]] == [("drift", "notes.txt")]
    assert [each["kind"] for each in anchors[2]["findings"]] == ["mismatch"]
    assert anchors[1]["panic"] is None
    assert "changed" in anchors[0]["unknown"]
    assert "Unknown in this format: workspace" in cli("log", tree).out


def test_nothing_is_written_in_the_folder_or_the_store(tree, store):
    def snapshot():
        return {path: path.stat().st_mtime_ns for path in (tree, *tree.rglob("*"))}

    before = snapshot()
    assert cli("log", tree).code == 0
    assert snapshot() == before
    assert not store.home.exists()


def test_the_order_is_numeric(tmp_path):
    for number in (100_000, 99_999, 20):
        put(tmp_path / "tree", number)
    assert [number for number, _ in verdicts(open_folder(tmp_path / "tree"))] == [20, 99_999, 100_000]


def test_it_follows_a_tree_as_it_is_written(tree):
    folder = open_folder(tree)
    assert verdicts(folder)[-1] == (4, None)
    put(tree, 4)
    (tree / "00005-write#5").mkdir()
    assert verdicts(folder)[-1] == (4, "OK")
    assert folder.summary().damaged == 0
    put(tree, 5, verdict=None)
    assert verdicts(folder)[-1] == (5, None)
    assert folder.timeline.rows()[-1].at == 1_700_000_000_005


def test_a_tree_that_fills_out_of_order_or_is_cleared_is_read_again(tmp_path):
    put(tmp_path / "tree", 3)
    folder = open_folder(tmp_path / "tree")
    revision = folder.summary().revision
    first = put(tmp_path / "tree", 1, observed="absent", verdict="DIVERGED")
    assert verdicts(folder) == [(1, "DIVERGED"), (3, "OK")]
    assert folder.summary().revision > revision
    shutil.rmtree(first)
    assert verdicts(folder) == [(3, "OK")]


def test_what_a_crash_leaves_costs_that_anchor_alone(tree):
    empty = tree / "00005-write#5"
    empty.mkdir()
    os.utime(empty, (1, 1))
    (tree / "00004-write#4" / "post.json.tmp-12-34").write_text("{")
    (tree / "00001-write#1" / "post.json").write_text("{")
    folder = open_folder(tree)
    assert verdicts(folder) == [(1, "UNCHECKED"), (2, "DIVERGED"), (3, "DIVERGED"), (4, None), (5, None)]
    assert [row.anchor for row in folder.timeline.damaged()] == [1, 5]


def test_an_ok_that_its_own_record_contradicts_is_not_green(tmp_path):
    put(tmp_path / "tree", 1, observed="absent")
    assert verdicts(open_folder(tmp_path / "tree")) == [(1, "UNCHECKED")]


def test_a_number_used_twice_is_reported(tree):
    put(tree, 1, "zap", verdict="DIVERGED")
    assert "00001-zap#1 is not shown" in cli("log", tree).err


def test_files_saved_on_windows_read_the_same(tree):
    clean = cli("log", tree, "--json").json
    for path in tree.glob("*/*"):
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes() + b"\r\n")
    assert cli("log", tree, "--json").json == clean


def test_a_note_stays_text(tmp_path):
    put(tmp_path / "tree", 1, verdict="DIVERGED", note="\x1b]0;owned\x07" + HOSTILE[-60:])
    shown = cli("log", tmp_path / "tree").out
    assert "[red]" in shown
    assert "\x1b" not in shown


def test_a_run_is_recognised_and_read_under_our_rule(tmp_path):
    run = put_run(tmp_path / "state" / "longhorizon" / "runs" / "s-x", contract="unknown")
    for name in (run, run / "ledger.jsonl", tmp_path / "state"):
        assert (open_folder(name).format, open_folder(name).run) == ("dsh-longhorizon", run)
    assert "Round 1 REJECTED  It builds." in cli("log", run).out
    put_run(run.with_name("s-y"))
    with pytest.raises(BadRequest, match=r"holds 2 runs.*s-y"):
        open_folder(tmp_path / "state")


def test_log_follows_a_run_and_tells_each_round_once(tmp_path):
    ledger = put_run(tmp_path / "run") / "ledger.jsonl"
    first = json.loads(ledger.read_text())
    command = [sys.executable, "-P", "-m", "anchorwatch_app", "log", ledger.parent, "--follow"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as follower:
        try:
            assert "read-only" in follower.stdout.readline()
            assert "Round 1 VERIFIED" in follower.stdout.readline()
            with ledger.open("a") as lines:
                print(json.dumps(first | {"type": "event", "event": "verify_started", "round": 3}), file=lines)
                print(json.dumps(first | {"round": 2, "integrity": "violation"}), file=lines)
            assert "Round 2 VOIDED" in follower.stdout.readline()
            with ledger.open("a") as lines:
                print(json.dumps(first | {"round": 3}), file=lines)
            assert "Round 3 VERIFIED" in follower.stdout.readline()
        finally:
            follower.kill()


def test_a_ledger_saved_on_windows_reads_the_same_and_a_mangled_one_says_why(tmp_path):
    ledger = put_run(tmp_path / "run") / "ledger.jsonl"
    text, clean = ledger.read_text(), cli("ledger", ledger.parent, "--json").json
    ledger.write_text(text, "utf-8-sig", newline="\r\n")
    assert cli("ledger", ledger.parent, "--json").json["rounds"] == clean["rounds"] != []
    ledger.write_text(text, "utf-16")
    assert "line 1 is damaged" in cli("log", ledger.parent).err


def test_ledger_takes_the_same_folders_as_log(tmp_path, tree):
    put_run(tmp_path / "state" / "longhorizon" / "runs" / "s-x", contract="unknown")
    state = cli("ledger", tmp_path / "state", "--json").json["state"]
    assert (state["verifiedRounds"], state["rejectedRounds"]) == ([], [1])
    of_tree = cli("ledger", tree, "--json").json
    assert of_tree["rounds"] == []
    assert "unknown" in of_tree["warnings"][0]


def test_any_other_folder_is_refused(tmp_path):
    (tmp_path / "photos" / "2024-summer").mkdir(parents=True)
    ran = cli("log", tmp_path / "photos")
    assert ran.code == 1
    assert "neither a dsh-anchor tree" in ran.err
