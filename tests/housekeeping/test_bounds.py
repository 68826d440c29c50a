"""The quota, the limit per file and the free-space floor; and gc."""

import json
import os
import random
import shutil
import threading
import time

import pytest

from anchorwatch.history import restore, upkeep
from anchorwatch.history.upkeep import references
from anchorwatch.store.contents import content_hash
from anchorwatch.store.copies import drop
from anchorwatch.store.size import collection_stamp, size_of_records
from anchorwatch.store.space import MEGABYTE, Meter
from anchorwatch.workspace.copier import Copier
from support.crashes import records, snapshot
from support.mornings import cli
from support.waiting import wait_until

DAY = 86_400


def version(number):
    """Takes 12 KiB in the store."""
    return random.Random(number).randbytes(10_000).hex()


def stored(log, *numbers):
    return [each for each in numbers if log.contents.path(content_hash(version(each).encode())).exists()]


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


def age_contents(log):
    for copy in log.contents.copies():
        age(copy.path, DAY)


def measured(log):
    return sum(copy.size for copy in log.contents.copies())


def quota_that_leaves(megabytes, store):
    """So that gc's target leaves this much for the contents."""
    return f"[store]\nquota_mb = {(megabytes + size_of_records(store) / MEGABYTE) / 0.75}\n"


def history(agent, versions):
    night = agent()
    for number in range(versions):
        night.write("a", version(number))
    night.log.journal.flush()  # Until then it counts among the records.
    for number in range(versions):
        age(night.log.contents.path(content_hash(version(number).encode())), DAY - number)
    return night


@pytest.mark.parametrize(
    ("setting", "withheld"),
    [("max_file_mb = 0.01", "too-large"), ("min_free_mb = 1e9", "no-space"), ("quota_mb = 0.001", "no-space")],
)
def test_past_a_limit_a_file_is_still_judged_but_not_copied(agent, configure, setting, withheld):
    configure(f"[store]\n{setting}\n")
    night = agent()

    honest, lying = night.write("a", version(1)), night.write("a", version(2), lands=version(3))

    assert (honest.verdict, lying.verdict) == ("OK", "DIVERGED")
    assert honest.changed[0].after.withheld == withheld and stored(night.log, 1, 3) == []


def test_the_quota_holds_across_workspaces_and_writers(store, configure, tmp_path):
    configure("[store]\nquota_mb = 0.1\n")
    keepers = [Copier(store, str(tmp_path / name)) for name in "ab"]
    contents = [version(number).encode() for number in range(20)]

    kept = [keepers[place % 2].keep(each, content_hash(each)) for place, each in enumerate(contents)]

    assert kept == [True] * 7 + [False] * 13
    assert upkeep.usage(store).used == Meter(store.home).read() == 7 * 12_288 < 0.1 * MEGABYTE
    assert keepers[0].keep(contents[0], content_hash(contents[0]))


def test_status_and_doctor_show_the_bounds(agent, configure, store):
    history(agent, 9).crash()
    bounds = " MB of 10,240 MB, files up to 4,096 MB"
    assert bounds in cli("status").out
    assert any(bounds in each.message and each.level == "ok" for each in upkeep.diagnose_store(store))

    for setting, advice in [("quota_mb = 0.1", "anchorwatch gc"), ("min_free_mb = 1e9", "Free some disk space")]:
        configure(f"[store]\n{setting}\n")
        last = upkeep.diagnose_store(store)[-1]
        assert last.level == "warning" and "Nothing more is being copied" in last.message and advice in last.advice


def test_doctor_names_an_unreadable_session_and_an_unusable_store(agent, store):
    (agent().crash().dir / "session.json").write_text("{")
    shutil.rmtree(store.home / "cache")
    assert "session.json cannot be read" in cli("doctor").out

    shutil.rmtree(store.home)
    store.home.write_text("a file")

    assert cli("doctor").code == 1


def test_looking_at_an_absent_store_does_not_make_it(store):
    assert upkeep.collect_if_due(store) is None and "Nothing to drop" in cli("gc").out
    assert upkeep.usage(store).used == 0 and not store.home.exists()


def test_gc_drops_what_no_record_names_then_the_oldest_history_and_never_a_record(agent, store, configure):
    log = history(agent, 8).crash()
    stray = version(99).encode()
    Copier(store, log.workspace).keep(stray, content_hash(stray))
    assert cli("gc", "--json").json["dropped"] == 0
    configure(quota_that_leaves(0.06, store))
    before, session = records(store), snapshot(log.dir / "anchors")

    rehearsal = cli("gc", "--dry-run", "--json").json
    assert records(store) == before
    done = cli("gc", "--json").json

    assert (done["dropped"], done["history"]) == (rehearsal["dropped"], rehearsal["history"]) == (4, 3)
    assert stored(log, *range(8), 99) == [3, 4, 5, 6, 7]
    assert upkeep.usage(store).used == done["usage"]["used"] == measured(log) + size_of_records(store)
    assert snapshot(log.dir / "anchors") == session
    assert "evicted" in restore.plan_before(log, 2).skipped[0].reason


def test_gc_keeps_what_recovering_a_recent_session_needs(agent, store, workspace, monkeypatch):
    night = agent()
    night.write("a", version(0))
    night.write("a", version(1))
    night.verify("It works.")
    night.write("a", version(2))
    night.write("a", version(3))
    night.put("a", version(4))
    night.bash("true")
    night.write("a", version(5))
    log = night.crash()
    (workspace / "a").write_text(version(6))
    restore.apply(log, restore.plan_to_recorded(log))
    ledger = (log.dir / "ledger.jsonl").read_bytes()

    assert "running or recent sessions need them" in cli("gc", "--down-to", 0).out
    assert stored(log, *range(7)) == [1, 3, 4, 5, 6]

    monkeypatch.setattr(references, "now_ms", lambda: (time.time() + 8 * DAY) * 1000)
    upkeep.collect(store, down_to=0)
    assert 6 in (left := stored(log, *range(7))) and 1 not in left  # What the restore replaced is nowhere else.
    assert (log.dir / "ledger.jsonl").read_bytes() == ledger


@pytest.mark.parametrize("cache_deleted", [False, True])
def test_gc_keeps_a_running_sessions_first_look(agent, store, workspace, cache_deleted):
    (workspace / "notes").write_text(version(50))
    night = history(agent, 2)
    first_look = store.workspace_dir(str(workspace)) / "fingerprints"
    wait_until(first_look.exists)
    if cache_deleted:
        first_look.unlink()
    age_contents(night.log)

    upkeep.collect(store, down_to=0)

    assert stored(night.log, 0, 1, 50) == [1, 50]
    night.bash("rm notes")
    restore.apply(night.log, restore.plan_before(night.log, 3))
    assert (workspace / "notes").read_text() == version(50)


def test_a_copy_that_is_asked_for_after_it_was_listed_stays(agent):
    log = history(agent, 2).crash()
    wanted, unwanted = log.contents.copies()

    assert log.contents.has(wanted.digest)

    assert (drop(wanted), drop(unwanted)) == (False, True)
    assert [copy.digest for copy in log.contents.copies()] == [wanted.digest]


def test_gc_beside_a_working_session_takes_nothing_that_it_has_just_used(agent, store):
    night, stop, failures = history(agent, 15), threading.Event(), []

    def collect():
        try:
            while not stop.wait(0.01):
                upkeep.collect(store, down_to=0)
        except Exception as error:
            failures.append(error)

    (collector := threading.Thread(target=collect)).start()
    try:
        verdicts = {night.write(f"file{number}", version(number)).verdict for number in range(15)}
    finally:
        stop.set()
        collector.join()

    assert (verdicts, failures) == ({"OK"}, [])
    assert stored(night.log, *range(15)) == list(range(15))


def test_gc_runs_by_itself_only_when_it_is_due(agent, store, configure):
    log = history(agent, 8).crash()
    upkeep.collect(store)
    age(collection_stamp(store), 120)
    assert upkeep.collect_if_due(store) is None

    configure(quota_that_leaves(0.075, store))
    age(collection_stamp(store), 2 * DAY)

    assert upkeep.collect_if_due(store).dropped == 2 and stored(log, 0, 1, 2) == [2]
    assert upkeep.collect_if_due(store) is None


@pytest.mark.housekeeping
def test_a_running_session_collects_in_the_background(agent, configure, store):
    night = history(agent, 8)
    configure(quota_that_leaves(0.075, store))
    night.bash("true")

    wait_until(lambda: stored(night.log, 0, 1, 7) == [7], "the oldest versions to go")


def test_a_deleted_cache_does_not_hide_the_stores_size(agent, store):
    log = history(agent, 3).crash()
    shutil.rmtree(store.home / "cache")

    assert upkeep.usage(store).used == measured(log) + size_of_records(store) > measured(log) > 0
    upkeep.collect_if_due(store)
    assert Meter(store.home).read() == measured(log) + size_of_records(store)


@pytest.mark.parametrize(("short_by", "left"), [(20_000, [2, 3]), (10 * MEGABYTE, [0, 1, 2, 3])])
def test_below_the_floor_history_goes_only_if_that_is_enough(agent, store, monkeypatch, short_by, left):
    log = history(agent, 4).crash()
    disk = shutil.disk_usage(store.home)._replace(free=256 * MEGABYTE - short_by)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)

    upkeep.collect(store)

    assert stored(log, 0, 1, 2, 3) == left


def test_gc_clears_what_a_killed_writer_left_but_not_a_write_under_way(agent, store):
    log = history(agent, 1).crash()
    (folder,) = log.contents.folder.iterdir()
    for name in (".tmp-abandoned", ".tmp-under-way"):
        (folder / name).write_text("half")
    age(folder / ".tmp-abandoned", DAY)

    upkeep.collect(store)

    assert [path.name for path in folder.glob(".tmp-*")] == [".tmp-under-way"]


def test_gc_leaves_alone_what_a_newer_release_may_need(agent):
    log = history(agent, 3).crash()
    info = log.dir / "session.json"
    info.write_text(json.dumps(json.loads(info.read_text()) | {"schemaVersion": 3}))

    assert "left alone" in cli("gc", "--down-to", 0).err and stored(log, 0, 1, 2) == [0, 1, 2]
