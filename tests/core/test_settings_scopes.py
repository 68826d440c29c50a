"""Which [workspace."…"] table applies."""

import json

from anchorwatch.ledger.planning.check_settings import set_checks
from anchorwatch.ledger.planning.importing import read_items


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


def test_a_markdown_plan_is_read_as_markdown(tmp_path):
    (file := tmp_path / "TODO.md").write_text(
        "---\ntitle: Tonight\n---\n"
        "# Plan\nSome words first.\n\n- [x] Set up\n- [ ] Port the `parser`\n  to the new AST\n"
        "  - [X] Lexer\n  - Printer\n\n```sh\n- not an item\n```\n\n<!--\n- nor this\n-->\n1. Ship\n"
    )
    assert read_items(file) == (["Port the `parser` to the new AST", "Printer", "Ship"], ["Set up", "Lexer"])
    file.write_text("First thing\nSecond thing\n\n[x] Third\n")
    assert read_items(file) == (["First thing", "Second thing"], ["Third"])


def test_finished_and_cancelled_work_is_not_planned_again(tmp_path):
    (file := tmp_path / "TODO.md").write_text(
        "- [x] Lexer\n  - handles tabs\n    - and spaces\n  - [ ] Unicode\n    - in names\n"
        "- [-] Printer\n- [ ] ~~Old\n  parser~~\n  - its tests\n- ~~Two~~ Three ~~big~~\n"
    )
    assert read_items(file) == (
        ["Unicode", "in names", "~~Two~~ Three ~~big~~"],
        ["Lexer", "Printer", "~~Old parser~~"],
    )
