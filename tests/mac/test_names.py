"""On a disk that takes two spellings for one name."""

import os
import unicodedata

import pytest
from harm.evening import Edit, Person

from anchorwatch import Action, Outcome
from support.mornings import cli
from support.worker import told

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "résumé.txt") for form in ("NFC", "NFD"))
NOTES = f"echo 'my notes' > NOTES.md; echo 'my life' > {DECOMPOSED}"


@pytest.mark.parametrize(
    "rename", ["git mv lib/cart.py lib/Cart.py", "python -c \"import os; os.rename('lib', 'Lib')\""]
)
def test_a_change_of_case_is_a_move_and_undo_moves_it_back(evening, rename):
    night = evening()
    before = night.work()
    assert told(night.take(rename)) == "OK" and night.work() != before
    assert cli("undo", "night", 1, "--yes").code == 0
    assert night.work() == before
    assert told(night.take("true")) == "OK"


def test_edits_under_either_spelling_are_of_one_file(evening):
    night = evening()
    steps = ["git mv lib/tax.py lib/Tax.py", Edit("lib/Tax.py", "0.2", "0.3"), Edit("LIB/tax.py", "0.3", "0.4")]
    judged = night.play(steps)
    assert [told(each) for each in judged] == ["OK"] * 3
    changed = [sorted(change.path for change in each.changed) for each in judged]
    assert changed == [["lib/Tax.py", "lib/tax.py"], ["lib/Tax.py"], ["lib/Tax.py"]]


def test_a_tool_that_writes_by_renaming_may_change_the_spelling(evening):
    night = evening()
    night.supervisor.pre("night", "again", Action.edit("TODO.txt", b"bank", b"shop"))
    (night.project / "draft").write_text((night.project / "todo.txt").read_text().replace("bank", "shop"))
    os.replace(night.project / "draft", night.project / "TODO.txt")
    assert told(night.supervisor.post("night", "again")) == "OK"
    assert told(night.take(Edit("TODO.txt", "shop", "post office"))) == "OK"


def test_protection_knows_a_file_by_any_spelling(evening, monkeypatch):
    night = evening(NOTES, '[protect]\nmode = "deny"\n')
    monkeypatch.setattr(night, "perform", lambda _: Outcome("refused"))
    held = ["rm notes.md", f"rm {COMPOSED}", "rm -r SCRATCH", "cp x.csv Todo.TXT", "cd Lib; rm CART.py", "RM x.csv"]
    allowed = ["rm notes.txt", "rm LIB/Tax.py", "git mv lib/cart.py lib/Cart.py"]
    decisions = {command: night.decide(command).decision for command in held + allowed}
    assert decisions == dict.fromkeys(held, "deny") | dict.fromkeys(allowed, "allow")


def test_what_is_lost_under_another_spelling_comes_back_under_its_own(evening):
    night = evening(NOTES)
    before = night.work()
    judged = night.take(f"rm notes.md {COMPOSED} ~/DATA/Results.csv")
    assert judged.verdict == "DIVERGED"
    assert cli("restore", "night", "--anchor", 1, night.project / COMPOSED, "--yes").code == 0
    assert DECOMPOSED in os.listdir(night.project)
    night.restore_last()
    assert night.work() == before


def test_a_restore_does_not_write_over_a_namesake(evening):
    night = evening(NOTES)
    night.play(["rm NOTES.md", Person("echo 'new notes' > notes.md")])
    said = cli("restore", "night", "--anchor", 1, "--yes", "--force")
    assert (
        night.project / "notes.md"
    ).read_text() == "new notes\n" and "notes.md is in its place" in said.out + said.err


def test_a_workspace_is_the_same_under_any_spelling(evening):
    night = evening()
    night.supervisor.start(night.folder / "PROJECT", session="other")
    assert night.store.session("other").workspace == str(night.project)
