"""Packed sessions, and contents that are shared, chunked or packed."""

import itertools
import json
import os
import random
import shutil

import pytest

from anchorwatch import Store
from anchorwatch.history import upkeep
from anchorwatch.model.clock import now_ms
from anchorwatch.store import codec
from anchorwatch.store.content_packs import name_of
from anchorwatch.store.contents import Contents, content_hash
from anchorwatch.store.pack_file import Block, PackFile, write_pack
from anchorwatch.store.size import all_copies, collection_stamp
from support.crashes import dies_at_sync, snapshot
from support.mornings import cli

DAY = 86_400


def version(number):
    return f"value = {number}\n"


def ended(agent, actions=40, session="night", **options):
    night = agent(session, **options)
    for number in range(actions):
        night.write("a.py", version(number))
    return night.end()


def read_anew(store, session="night"):
    """Every anchor and every content, with no cache."""
    log = Store(store.home).session(session)
    log.timeline.discard_index()
    log.summary()
    anchors = list(log.timeline.anchors())
    return anchors, [log.contents.get(change.after.hash) for anchor in anchors for change in anchor.changes]


def size_of_contents(store):
    return sum(copy.size for copy in all_copies(store))


@pytest.fixture
def long_ago(monkeypatch, store):
    """Runs what it is given thirty days ago."""

    def run(work):
        with monkeypatch.context() as patch:
            for module in ("store.session_files", "anchors.call_records", "session.pipeline"):
                patch.setattr(f"anchorwatch.{module}.now_ms", lambda: now_ms() - 30 * DAY * 1000)
            log = work()
        os.utime(log.dir / "anchors", (0, 0))
        collection_stamp(store).touch()
        os.utime(collection_stamp(store), (0, 0))
        return log

    return run


def test_a_packed_session_reads_the_same_and_unpacks_byte_for_byte(agent, store):
    log = ended(agent)
    before, folders = read_anew(store), snapshot(log.dir / "anchors")
    assert cli("gc", "--json").json["packed"] == 1
    assert len(snapshot(log.dir)) <= 6 and not list(log.contents.copies())
    assert json.loads((log.dir / "session.json").read_text())["schemaVersion"] == 2
    assert read_anew(store) == before

    assert cli("unpack", "night").code == 0
    assert snapshot(log.dir / "anchors") == folders and read_anew(store) == before
    assert json.loads((log.dir / "session.json").read_text())["schemaVersion"] == 1
    assert (
        store.workspace_dir(log.workspace)
        / "contents"
        / log.contents.path(content_hash(b"value = 3\n")).relative_to(log.contents.folder)
    ).exists()


def test_live_and_crashed_sessions_keep_their_folders(agent):
    live, crashed = agent("live"), agent("crashed")
    live.write("a", "1")
    crashed.die_writing("b", "2")
    assert cli("gc", "--json").json["packed"] == 0
    assert live.log.has_anchor_folders() and live.log.contents.path(content_hash(b"1")).exists()


def test_a_packed_session_is_restored_resumed_and_packed_again(agent, store, workspace):
    ended(agent, 3)
    cli("gc")
    assert cli("restore", "night", "--anchor", "2", "--yes").code == 0
    assert (workspace / "a.py").read_text() == version(0)
    resumed = agent()
    assert resumed.write("a.py", "later\n").verdict == "OK"
    assert [each.name for each in (resumed.log.dir / "anchors").iterdir()] == ["00004-write#4"]
    resumed.end()
    before = read_anew(store)
    assert cli("gc", "--json").json["packed"] == 1 and read_anew(store) == before


@pytest.mark.parametrize("command", [("gc",), ("unpack", "night")])
def test_a_kill_at_any_sync_loses_nothing(agent, store, command):
    log = ended(agent, 2)
    before = read_anew(store)
    if command != ("gc",):
        upkeep.collect(store, pack=True)
    saved = shutil.copytree(store.home, store.home.with_name("saved"), symlinks=True)
    for number in itertools.count(1, 1 if command == ("gc",) else 3):
        shutil.rmtree(store.home)
        shutil.copytree(saved, store.home, symlinks=True)
        if not dies_at_sync(number, *command):
            break
        assert read_anew(store) == before, number
        upkeep.collect(Store(store.home), pack=True)
        assert read_anew(store) == before and not log.has_anchor_folders(), number
    assert number > 4


def test_no_damaged_byte_costs_more_than_one_block(tmp_path):
    values = {b"name %d" % number: random.Random(number).randbytes(12) for number in range(6)}
    pairs = list(values.items())
    write_pack(path := tmp_path / "pack", [Block.of(dict(pairs[at : at + 2])) for at in (0, 2, 4)])
    whole = path.read_bytes()
    for at, flip in itertools.product(range(len(whole)), (1, 255)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ flip]) + whole[at + 1 :])
        pack, lost = PackFile(path), 0
        for name, value in values.items():
            try:
                assert pack.get(name) == value
            except codec.Damaged:
                lost += 1
        assert lost in (0, 2) and (pack.damage() or not lost), at


def test_damage_in_a_pack_is_never_ok_and_is_reported(agent, store):
    log = ended(agent)
    cli("gc")
    damaged = bytearray((path := log.dir / "anchors.pack").read_bytes())
    damaged[len(damaged) // 2] ^= 255
    path.write_bytes(damaged)
    assert [each.verdict for each in read_anew(store)[0]] == ["OK"] * 16 + ["UNCHECKED"] * 16 + ["OK"] * 8
    assert any("anchors.pack is damaged" in each.message for each in upkeep.diagnose_store(store))
    assert cli("unpack", "night").code == 1 and path.read_bytes() == damaged


@pytest.mark.parametrize("is_on", [True, False])
def test_by_itself_gc_packs_only_what_is_long_over(agent, store, configure, long_ago, is_on):
    configure(f"[store]\npack = {json.dumps(is_on)}\n")
    recent = ended(agent, 1, "recent")
    old = long_ago(lambda: ended(agent, 1, "old"))
    os.utime(collection_stamp(store), (0, 0))
    upkeep.collect_if_due(store)
    assert (old.is_packed, recent.is_packed) == (is_on, False)


def test_only_the_retention_setting_deletes_a_session(agent, store, configure, long_ago):
    ended(agent, 1, "recent")
    long_ago(lambda: ended(agent, 1, "old"))
    configure("[store]\nquota_mb = 0.001\n")
    assert cli("gc", "--json").json["expired"] == 0
    configure("[store]\nretention_days = 14\n")
    assert cli("gc", "--dry-run", "--json").json["expired"] == 1 and store.find("old")
    cli("gc")
    assert store.find("recent") and not store.find("old")


def test_purge_and_gc_reach_into_packs(agent, workspace):
    night = agent()
    for path, text in (("secret.txt", "hunter2"), ("a", "one"), ("a", "two")):
        night.write(path, text)
    contents = night.end().contents

    def held():
        return [text for text in (b"hunter2", b"one", b"two") if contents.get(content_hash(text))]

    cli("gc")
    cli("purge", "--path", workspace / "secret.txt", "--yes")
    assert held() == [b"one", b"two"]
    cli("gc", "--down-to", "0")
    assert held() == [b"two"]


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_second_worktree_stores_nothing_again_and_outlives_the_first(agent, store, workspace, is_packed):
    (workspace / "a.py").write_text("shared\n")
    second = shutil.copytree(workspace, workspace.with_name("second"))
    first = agent("first")
    first.bash("true")
    first.end()
    upkeep.collect(store, pack=is_packed)
    size, night = size_of_contents(store), agent("second", second)
    night.bash("rm a.py")
    assert size_of_contents(store) == size
    cli("purge", "first", "--yes")
    assert cli("restore", "second", "--anchor", "1", "--yes").code == 0
    assert (second / "a.py").read_text() == "shared\n"


def test_a_growing_log_is_stored_about_once_and_gc_keeps_the_chunks_in_use(agent, store, workspace):
    night, chance, text = agent(), random.Random(1), ""
    for size in (1_000_000, *[5_000] * 10):
        text += chance.randbytes(size).hex()
        night.write("run.log", text)
    log = night.end()
    assert size_of_contents(store) < 2_000_000  # Eleven whole copies would take 11 MB.
    assert all(read_anew(store)[1])
    cli("gc", "--down-to", "0")
    assert log.contents.get(content_hash(text.encode())) == text.encode()
    cli("purge", "--path", workspace / "run.log", "--yes")
    assert size_of_contents(store) == 0


def test_the_packs_are_listed_again_only_when_their_folder_changes(store, monkeypatch):
    def add_pack(content):
        Contents(store.home).packs.add([Block.of({name_of(content_hash(content)): content})], 0)

    add_pack(b"first")
    contents, listed, listdir = Contents(store.home), [], os.listdir
    os.utime(contents.packs.folder, (0, 0))
    monkeypatch.setattr(os, "listdir", lambda folder: listed.append(folder) or listdir(folder))
    assert not any(contents.has(content_hash(version(number).encode())) for number in range(5))
    assert contents.has(content_hash(b"first")) and len(listed) == 1

    add_pack(b"second")
    assert contents.get(content_hash(b"second")) == b"second"

    changed_ns = contents.packs.folder.stat().st_mtime_ns
    add_pack(b"in the same tick of the clock")
    os.utime(contents.packs.folder, ns=(changed_ns, changed_ns))
    assert contents.has(content_hash(b"in the same tick of the clock"))
