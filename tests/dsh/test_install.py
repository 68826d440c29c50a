"""`install dsh`, `uninstall dsh` and DSH's part of `doctor`."""

import json
import os
import stat
import sys

import pytest

from anchorwatch_plugin.hosts.dsh import diagnosing, setup
from anchorwatch_plugin.installing import InstallError
from support.dsh_rig import Rig, write

OWN = "# Mine.\n- id: llm-deepseek  # the model\n  config:\n    key: !!js process.env.KEY\n    name: 'café'\n"


@pytest.fixture
def home(tmp_path):
    (tmp_path / "dsh").mkdir()
    return tmp_path / "dsh"


def findings(store, home, level):
    return [each.message for each in diagnosing.diagnose(store, home, None) if each.level == level]


@pytest.mark.parametrize(
    "before",
    [OWN, "\ufeff" + OWN.replace("\n", "\r\n"), OWN.rstrip(), "[]\n", "# Empty.\n", "---\n  - id: a\n"],
    ids=["plain", "bom-crlf", "no-final-newline", "empty-list", "comment", "indented"],
)
def test_uninstalling_gives_back_the_users_bytes(home, before):
    path = setup.patch_path(home)
    path.write_bytes(before.encode())
    (backup,) = setup.plan_install(home).apply()
    assert (backup.read_bytes(), setup.installed_python(home)) == (before.encode(), sys.executable)
    assert setup.plan_install(home).pending == []
    setup.plan_uninstall(home).apply()
    assert (path.read_bytes(), setup.bridge_folder(home).exists()) == (before.encode(), False)
    assert setup.plan_uninstall(home).pending == []


def test_rows_added_after_ours_a_link_and_a_mode_are_kept(home, tmp_path):
    path, target = setup.patch_path(home), tmp_path / "dotfile.yml"
    target.write_text(OWN)
    target.chmod(0o640)
    path.symlink_to(target)
    setup.plan_install(home).apply()
    path.write_text(path.read_text() + "- id: later\n")
    setup.plan_uninstall(home).apply()
    assert (path.is_symlink(), stat.S_IMODE(target.stat().st_mode)) == (True, 0o640)
    assert target.read_text() == OWN + "- id: later\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"- a: [unclosed\n", "not valid YAML"),
        (b"key: value\n", "not a list"),
        (b"[{id: a}]\n", "brackets"),
        (OWN.encode("utf-16"), "UTF-8"),
        (b"- id: a\n# <<< anchorwatch\n", "marker"),
    ],
)
def test_a_file_that_cannot_be_edited_safely_is_left_alone(home, content, cause):
    setup.patch_path(home).write_bytes(content)
    with pytest.raises(InstallError, match=cause):
        setup.plan_install(home).apply()
    assert [each.read_bytes() for each in home.iterdir()] == [content]


def test_an_edit_made_after_the_preview_is_not_overwritten(home):
    plan = setup.plan_install(home)
    setup.patch_path(home).write_text(OWN)
    with pytest.raises(InstallError, match="changed a moment ago"):
        plan.apply()
    assert [each.read_text() for each in home.iterdir()] == [OWN]


def test_doctor_names_a_changed_bridge_and_an_untested_version(home, store):
    assert "not installed" in findings(store, home, "warning")[-1]
    setup.plan_install(home).apply()
    assert findings(store, home, "problem") == []
    (setup.bridge_folder(home) / "link.mjs").unlink()
    (setup.bridge_folder(home) / "loaded.json").write_text('{"at": 1, "version": "9.0.0"}')
    assert "missing, changed" in findings(store, home, "problem")[0]
    assert findings(store, home, "warning") == ["9.0.0 is not a tested version."]
    setup.plan_install(home).apply()
    assert findings(store, home, "problem") == []


@pytest.mark.host
def test_doctor_notices_that_dsh_ran_without_loading_the_plugin(rig):
    rig.patch([{"id": "anchorwatch", "disabled": True}])
    rig.run(write("a.txt"))
    assert "DSH worked unsupervised" in findings(rig.store, rig.dsh_home, "warning")[-1]


@pytest.mark.host
def test_install_run_doctor_uninstall(tmp_path, workspace):
    def doctor():
        found = [each for each in json.loads(rig.cli("doctor", "--json").stdout) if each["subject"] == "dsh"]
        return {each["level"] for each in found}, "\n".join(each["message"] for each in found)

    with Rig(tmp_path, workspace, install=False) as rig:
        path = setup.patch_path(rig.dsh_home)
        before = path.read_bytes()
        unanswered = rig.cli("install", "dsh")
        assert (unanswered.returncode, "files of ours" in unanswered.stdout) == (1, True)
        assert rig.cli("install", "dsh", "--dry-run").returncode == 0
        assert (os.listdir(rig.dsh_home), path.read_bytes()) == ([path.name], before)
        assert rig.cli("install", "dsh", "--yes").returncode == 0
        assert "has not loaded the plugin yet" in doctor()[1]
        rig.run(write("a.txt"))
        levels, text = doctor()
        assert levels == {"ok"}
        assert all(each in text for each in ("is the tested version", "the server answered", f"from {rig.root}"))
        assert rig.cli("uninstall", "dsh", "--yes").returncode == 0
        assert (path.read_bytes(), setup.bridge_folder(rig.dsh_home).exists()) == (before, False)
        assert rig.run(write("b.txt")).stderr == ""
        assert len(rig.store.summaries()) == 1
