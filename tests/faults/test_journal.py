"""The journal, from which a session's latest anchors are put back after a power cut."""

import json
import os
import shutil
import threading

import pytest

from anchorwatch import Action, Store, Supervisor
from anchorwatch.history.upkeep import plan_path_purge, purge
from anchorwatch.store import journal
from anchorwatch.store.contents import content_hash
from support.shift import Shift
from support.waiting import wait_until


@pytest.fixture
def shift(store, workspace):
    with Supervisor(store) as supervisor:
        shift = Shift(supervisor, workspace)
        shift.act(Action.write("a.txt", b"one"), "a.txt", "one")
        yield shift


@pytest.fixture
def copy(shift, store, tmp_path):
    """The store of a session that is still running."""
    return shutil.copytree(store.home, tmp_path / "copy", symlinks=True)


def journals(home):
    return list(home.rglob("journal*"))


def test_an_anchor_waits_for_two_syncs(shift, monkeypatch):
    synced_by, real = [], os.fsync
    shift.agent.log.contents.path(content_hash(b"two")).parent.mkdir(exist_ok=True)
    monkeypatch.setattr(
        os, "fsync", lambda descriptor: (synced_by.append(threading.current_thread()), real(descriptor))
    )
    shift.act(Action.write("a.txt", b"two"), "a.txt", "two")
    assert synced_by.count(threading.current_thread()) == 2


@pytest.mark.parametrize("name", ["intent.json", "post.json", "verdict"])
@pytest.mark.parametrize("left", [lambda _: b"", lambda whole: bytes(len(whole))], ids=["empty", "zeros"])
def test_a_file_whose_bytes_were_lost_is_put_back(shift, copy, name, left):
    [path] = copy.rglob(name)
    path.write_bytes(left(whole := path.read_bytes()))
    assert shift.check_acknowledged(copy).summary().damaged == 0
    assert path.read_bytes() == whole and not journals(copy)


def test_other_damage_is_reported_and_left_as_it_is(copy):
    [path] = copy.rglob("post.json")
    path.write_text("{spoilt")
    assert "post.json" in Store(copy).session("night").timeline.anchor(1).damage
    assert path.read_text() == "{spoilt"


def test_a_damaged_line_writes_nothing_outside_the_anchors(shift, copy):
    [path] = journals(copy)
    with path.open("a") as lines:
        print(
            json.dumps({"folder": "../outside", "files": {"verdict": "OK"}}), '{"folder": "torn', sep="\n", file=lines
        )
    assert shift.check_acknowledged(copy).summary().anchors == 1
    assert not list(copy.rglob("outside"))


def test_a_running_session_flushes_it_in_the_background(shift, store, monkeypatch):
    assert journals(store.home)
    monkeypatch.setattr(journal, "_FLUSH_AFTER_BYTES", 0)
    wait_until(lambda: not journals(store.home))
    shift.act(Action.write("a.txt", b"two"), "a.txt", "two")
    assert shift.check_acknowledged(store.home).summary().ok == 2


def test_a_purged_content_does_not_come_back(shift, store, workspace):
    purge(store, plan_path_purge(store, workspace / "a.txt"))
    assert not journals(store.home)
    assert Store(store.home).session("night").contents.get(content_hash(b"one")) is None
