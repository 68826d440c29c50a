"""Starting sessions, settings and bad input, through the public API."""

import os
import stat

import pytest

import anchorwatch
from anchorwatch import Action, BadRequest, UnknownSession
from support.worker import told


def test_every_public_name_resolves():
    assert all(getattr(anchorwatch, name) for name in anchorwatch.__all__)
    assert not hasattr(anchorwatch, "Recorder")


def test_the_default_session_comes_from_the_workspace(supervisor, workspace, tmp_path):
    (tmp_path / "link").symlink_to(workspace)
    first = supervisor.start(workspace)
    assert first.adoption.state == "fresh" and "longhorizon_verify" in first.brief
    assert supervisor.start(tmp_path / "link").session == first.session != supervisor.start(tmp_path).session


@pytest.mark.parametrize("budget", [0, 1, 300, 700])
def test_the_brief_keeps_to_its_budget(agent, supervisor, workspace, budget):
    supervisor.prompt("night", "A long request. " * 200)
    supervisor.end("night")
    assert len((supervisor.start(workspace, session="night", budget=budget).brief or "").encode()) <= budget


def test_bad_calls_are_refused_and_the_session_goes_on(agent, supervisor, workspace, tmp_path, bystander):
    refusals = [
        (UnknownSession, "has not been started", lambda: supervisor.prompt("nobody", "Hello")),
        (UnknownSession, "no session", lambda: supervisor.start(workspace, session="new", adopt="nobody")),
        (BadRequest, "needs its pre", lambda: supervisor.post("night", "never-begun")),
        (BadRequest, "not a folder", lambda: supervisor.start(workspace / "gone")),
        (BadRequest, "belongs to", lambda: supervisor.start(tmp_path, session="night")),
        (BadRequest, "No process", lambda: supervisor.start(workspace, pid=2**40)),
        (BadRequest, "is live", lambda: supervisor.start(workspace, session="new", adopt="night")),
        (BadRequest, "is live", lambda: supervisor.start(workspace, session="night", pid=bystander("sleep", "60").pid)),
    ]
    for error, words, call in refusals:
        with pytest.raises(error, match=words):
            call()
    assert os.listdir(supervisor.store.sessions_dir) == ["night"]
    assert told(agent.write("a", "1")) == "OK"


@pytest.mark.parametrize(
    "name", ["../../escape", "/etc/escape", "..", "a\0b", "con", "x" * 5000, "夜\udcff", ".hidden"]
)
def test_no_session_id_or_tool_name_steers_a_path(start, store, tmp_path, name):
    agent = start(name)
    assert told(agent.act(Action(name))) == "OK"
    assert agent.log.dir.parent == store.sessions_dir and store.session(name).id == name
    assert len(os.listdir(agent.log.dir / "anchors")) == 1
    assert sorted(os.listdir(tmp_path)) == ["home", "project", "store"]


def test_the_store_is_owner_only_and_the_workspace_is_untouched(agent, store, workspace):
    def listing():
        return {path: path.lstat().st_mtime_ns for path in workspace.rglob("*")}

    agent.write("a.py", "a = 1\n")
    agent.bash("rm -f *")
    before = listing()
    agent.bash("true")
    agent.supervisor.end("night")
    assert listing() == before
    ours = [path for path in store.home.rglob("*") if path != store.config.path]
    assert [path for path in ours if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


@pytest.mark.parametrize("how", ["global", "workspace", "environment"])
def test_turned_off_it_records_and_injects_nothing(start, configure, monkeypatch, workspace, store, how):
    if how == "environment":
        monkeypatch.setenv("ANCHORWATCH_OFF", "1")
    else:
        configure(f'[workspace."{workspace}"]\n' * (how == "workspace") + "enabled = false\n")
    agent = start()
    assert agent.started[1:] == (None, None, None)
    assert told(agent.write("a", "1", lands="2")) == "unanchored"
    assert os.listdir(store.home) == ["config.toml"]


def test_a_running_session_can_be_turned_off_and_on(agent, configure):
    agent.write("a", "1")
    configure("enabled = false\n")
    assert told(agent.write("a", "2")) == "unanchored"
    configure("")
    assert told(agent.bash("true")) == "UNCHECKED gap"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('sampling = "rare"', 'sampling = \'rare\' is wrong. Allowed: "default", "sparse"'),
        ("mingap = 3", "mingap is not a setting. Did you mean min_gap"),
        ("min_gap = 0", "min_gap = 0 is wrong"),
        ('[verifier]\nchecks = "pytest"', "verifier.checks"),
        ('[workspace."relative"]\nfeedback = false', "absolute path"),
        ("feedback = ", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named_with_its_file(supervisor, configure, workspace, store, text, words):
    configure(text)
    [notice] = supervisor.log(supervisor.start(workspace).session).timeline.events("notice")
    assert words in store.config.warning() and str(store.config.path) in notice.text


def test_settings_saved_on_windows_read_the_same(store, configure):
    configure("\ufeffmin_gap = 3\r\n[verifier]\r\nchecks = ['pytest']\r\n")
    assert (store.settings().min_gap, store.settings().verifier.checks) == (3, ("pytest",))


def test_a_slip_in_the_settings_does_not_stop_a_running_session(agent, configure):
    configure("sampling = 3")
    assert [told(agent.write(name, "1")) for name in "ab"] == ["OK", "OK"]
    [notice] = agent.log.timeline.events("notice")
    assert "sampling" in notice.text


def test_epoch_settings_stay_as_they_started(agent, configure, supervisor):
    configure('[epoch]\nmode = "observe"\n')
    assert supervisor.epoch_begin("night").handoff is not None


def test_anchor_root_moves_the_sessions(start, configure, tmp_path):
    configure(f'anchor_root = "{tmp_path / "elsewhere"}"\n')
    assert start().started.dir == tmp_path / "elsewhere" / "night"


def test_a_home_folder_is_followed_for_authored_files_only(start, throwaway_home):
    (throwaway_home / "diary.txt").write_text("private")
    agent = start(folder=throwaway_home)
    agent.write("a.py", "a = 1\n")
    agent.put("diary.txt", "more private")
    agent.put("a.py", "a = 2\n")
    judged = agent.bash("true")
    assert [change.path for change in judged.changed] == ["a.py"] and judged.verdict == "DIVERGED"
    assert "home or root folder" in agent.log.timeline.events("notice")[0].text


def test_a_call_may_be_known_by_a_number(agent, supervisor):
    assert supervisor.pre(agent.session, 0, Action.shell("true")) == 1
    assert supervisor.post(agent.session, 0).verdict == "OK"


def test_a_summary_can_be_read_at_every_step_of_publishing_it(agent, store, monkeypatch):
    seen, replace = [], os.replace
    monkeypatch.setattr(os, "replace", lambda *paths: (seen.append(store.published(agent.session)), replace(*paths)))
    agent.write("a.py", "a = 1\n")
    assert all(seen) and seen[-1].ok == 1
