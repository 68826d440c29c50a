"""Protection holds a loss that the command's own words do not spell out."""

import pytest

from anchorwatch import Outcome

IGNORED_THERE = """git commit -qam Discounts; git checkout -qb theirs; git add -f scratch/notes.md
echo theirs > scratch/notes.md; git commit -qam Theirs; git checkout -q main; mkdir -p scratch
echo 'all my notes' > scratch/notes.md"""


@pytest.mark.parametrize(
    ("setup", "command"),
    [
        ("", 'cd "$(git rev-parse --show-toplevel)" && git reset --hard'),
        ("", "rtk git reset --hard"),
        ("", "git clean -fdX"),
        (IGNORED_THERE, "git merge theirs"),
        ("", "python manage.py flush --noinput"),
        ("", "bin/rails db:reset"),
        ("", "php artisan migrate:fresh"),
    ],
)
def test_protection_holds_it(evening, monkeypatch, setup, command):
    night = evening(setup, '[protect]\nmode = "deny"\n')
    monkeypatch.setattr(night, "perform", lambda _: Outcome("refused"))
    assert night.decide(command).decision == "deny"
