"""A store that a release wrote opens, whole, in this one."""

import json
import tarfile
from pathlib import Path

import pytest

from anchorwatch import Store, Supervisor
from support.acting import Agent
from support.released import anchorwatch, answers

RELEASES = sorted(path.stem for path in Path(__file__).parent.glob("format-*.json"))
HERE = Path(__file__).parent


@pytest.fixture(params=RELEASES)
def release(request, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "released" / "config"))
    with tarfile.open(HERE / f"{request.param}.tar.gz") as archive:
        archive.extractall(tmp_path / "released", filter="tar")
    return tmp_path.resolve() / "released", json.loads((HERE / f"{request.param}.json").read_text())


def known_then(now, then):
    """`now` without the fields that were added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: known_then(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [known_then(*pair) for pair in zip(now, then, strict=True)]
    return now


def test_it_gives_the_answers_that_it_gave_then(release):
    root, then = release
    assert known_then(answers(root / "store"), then) == then
    assert [row["verdict"] for row in then["finished"]["log"][:7]] == ["OK"] * 5 + ["DIVERGED", "OK"]
    assert Store(root / "store").settings().min_gap == 5
    plan = anchorwatch(root / "store", "ledger", "finished")
    assert "Parse times" in plan and "Leap years" in anchorwatch(root / "store", "ledger", "finished", "--round", "1")


def test_it_gives_them_still_once_it_is_packed_and_once_it_is_unpacked(release):
    root, then = release
    store = Store(root / "store")
    assert json.loads(anchorwatch(store.home, "gc", "--json"))["warnings"] == []
    assert store.session("finished").is_packed and not store.session("crashed").is_packed
    assert known_then(answers(store.home), then) == then
    anchorwatch(store.home, "unpack", "finished")
    assert known_then(answers(store.home), then) == then


def test_its_crashed_session_is_adopted_restored_and_carried_on(release):
    root, _ = release
    store, workspace = Store(root / "store"), root / "crashed"
    info = store.sessions_dir / "crashed" / "session.json"
    recorded = json.loads(info.read_text())["workspace"]
    store.workspace_dir(recorded).rename(store.workspace_dir(str(workspace)))
    info.write_text(info.read_text().replace(recorded, str(workspace)))

    adopted = json.loads(anchorwatch(store.home, "adopt", "crashed", "--json", "--yes"))
    assert (adopted["state"], adopted["resumeFrom"], adopted["open"][0]["settled"]) == ("dirty", 2, "landed")
    anchorwatch(store.home, "restore", "crashed", "--verified", "--yes")
    assert (workspace / "count.txt").read_text() == "1\n"

    with Supervisor(store) as supervisor:
        agent = Agent(supervisor, workspace, "crashed").write("count.txt", "1\n2\n").claim("It counts to two.")
        agent.dispose()
        assert supervisor.ledger_state("crashed").verified_rounds == [1, 2]
    assert [row["verdict"] for row in json.loads(anchorwatch(store.home, "log", "crashed", "--json"))][-2:] == [
        "OK"
    ] * 2
