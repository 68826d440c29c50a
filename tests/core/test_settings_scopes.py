"""Which [workspace."…"] table applies."""

import json

from anchorwatch.ledger.planning.check_settings import set_checks


def table(folder, text):
    return f"[workspace.{json.dumps(str(folder))}]\n{text}\n"


def test_the_nearest_enclosing_table_applies_and_worktrees_inherit_it(store, configure, workspace, git, tmp_path):
    git("commit", "--allow-empty", "-qm", "Start")
    git("worktree", "add", "-q", str(other := tmp_path.resolve() / "elsewhere"))
    configure(
        table(workspace, "min_gap = 1") + table(workspace / "web", "min_gap = 2") + table(tmp_path, "min_gap = 3")
    )
    folders = [workspace / "api", workspace / "web/src", other, other / "web", f"{workspace}-old", "/somewhere"]
    assert [store.settings(str(each)).min_gap for each in folders] == [1, 2, 1, 2, 3, 7]


def test_adding_a_check_in_a_subfolder_keeps_what_applied_there(store, configure, workspace):
    configure(table(workspace, "enabled = false"))
    set_checks(store, web := str(workspace / "web"), ["true"])
    assert (store.is_enabled(web), store.settings(web).verifier.checks) == (False, ("true",))
    assert store.settings(str(workspace)).verifier.checks == ()
