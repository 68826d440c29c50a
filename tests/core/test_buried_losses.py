"""A small loss is told, and held, however much that is safe goes with it."""

import pytest
from harm.evening import Edit, Person, Write

from anchorwatch import Outcome
from anchorwatch.anchors.losses.wording import mass_delete_finding
from anchorwatch.anchors.observations import Observations
from anchorwatch.model.records import Finding, FindingKind, Loss, Owner
from support.mornings import cli
from support.worker import told

LOST, DENY = "DIVERGED lost-work", '[protect]\nmode = "deny"\n'
VALUES = "".join(f"value_{number} = {number * number}\n" for number in range(300))
OWN_FILES = "mkdir -p gen; for n in $(seq 350); do echo $n > gen/a$n.py; done"


@pytest.mark.parametrize(("setup", "expected"), [("", LOST), ("git commit -qam Discounts", "OK")])
def test_a_persons_lines_are_missed_when_only_the_agents_were_moved(evening, setup, expected):
    steps = [Edit("lib/cart.py", "def total", f"{VALUES}def total"), Write("lib/values.py", VALUES)]
    assert told(evening(setup).play([*steps, "git checkout lib/cart.py"])[-1]) == expected


@pytest.mark.parametrize(
    ("copy", "expected"),
    [
        ("head -n -6 draft.py", LOST),
        ("cat draft.py | tail -n +2", "OK"),
        ("sed '/rule_9[789]/,+1s/order/basket/' draft.py", "OK"),
    ],
)
def test_a_passage_that_is_left_out_of_a_copy_is_missed(evening, copy, expected):
    night = evening("sed 's/ \\* / + /; s/def /def draft_/' lib/rules.py > draft.py")
    assert told(night.play([f"{copy} > final.py", "rm draft.py"])[-1]) == expected


BRANCH = """git commit -qam Discounts; git checkout -qb idea; seq 500 > numbers.txt
printf 'Why we chose it.\\nWhat it costs us.\\nWho has agreed.\\n' | tee design.md > uv.lock
git add numbers.txt design.md uv.lock; git commit -qm Idea; git checkout -q main; git checkout -q idea -- numbers.txt
{taken}; git add design.md || true; git commit -qm Squashed"""


@pytest.mark.parametrize(
    ("taken", "expected"),
    [
        ("true", LOST),
        ("git checkout -q idea -- design.md", "OK"),
        ("git show idea:design.md | sed 's/$/ Yes./' > design.md", "OK"),
    ],
)
def test_a_file_that_a_squash_left_out_is_missed_with_its_branch(evening, taken, expected):
    assert told(evening(BRANCH.format(taken=taken)).take("git branch -D idea")) == expected


@pytest.mark.parametrize(("persons", "expected"), [("mkdir gen; echo mine > gen/z.py", "deny"), ("", "allow")])
@pytest.mark.parametrize(
    "command", ['for f in gen/*.py; do rm "$f"; done', 'ls gen/*.py | while read f; do rm "$f"; done']
)
def test_a_persons_file_is_held_among_hundreds_of_the_agents(evening, monkeypatch, command, persons, expected):
    night = evening(persons, DENY)
    night.take(OWN_FILES)
    monkeypatch.setattr(night, "perform", lambda _: Outcome("refused"))
    assert night.decide(command).decision == expected


@pytest.mark.parametrize(("persons", "expected"), [("mkdir gen; echo mine > gen/z.py", "deny"), ("", "allow")])
def test_a_persons_file_is_held_in_a_commit_of_hundreds(evening, monkeypatch, persons, expected):
    night = evening(f"git commit -qam Discounts; {persons}", DENY)
    night.play([OWN_FILES, "git add gen; git commit -qm Generated"])
    monkeypatch.setattr(night, "perform", lambda _: Outcome("refused"))
    assert night.decide("git reset --hard HEAD~1").decision == expected


def test_a_lost_file_counts_though_a_finding_of_another_kind_names_it():
    paths = [f"notes/{number}.md" for number in range(30)]
    observations = Observations()
    for path in paths:
        observations.find(Finding(FindingKind.LOST_WORK, "deleted", path, loss=Loss(Owner.OPERATOR, lines=1)))
    observations.find(mass_delete_finding(paths[-1:]))
    listed = [each.path for each in observations.listed_findings() if each.loss and each.path]
    assert [*listed, *observations.unlisted_losses()] == paths


def test_an_early_loss_is_not_called_back_because_all_the_later_ones_are(evening):
    night = evening("for n in $(seq 55); do echo note $n > note$n.md; done")
    night.play(["rm todo.txt", *(f"rm note{number}.md" for number in range(1, 56))])
    night.take(Person("for n in $(seq 55); do echo note $n > note$n.md; done"))
    assert "now back" not in (status := cli("status").out) and "restore night --anchor 1\n" in status
    assert cli("restore", "night", "--anchor", 1, "--yes").code == 0
    assert "now back" in cli("status").out


def test_a_passage_at_the_top_is_missed_behind_a_byte_order_mark(evening):
    night = evening(r"(printf '\xef\xbb\xbfWhy we chose it.\nWhat it costs.\nWho agreed.\n'; seq 300) > draft.txt")
    assert told(night.play(["tail -n +4 draft.txt > final.txt", "rm draft.txt"])[-1]) == LOST
