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


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("caffeinate -i -t 60 rm todo.txt", "deny"),
        ("gtimeout 5 grm todo.txt", "deny"),
        ("ls *.csv | xargs -J % rm %", "deny"),
        ("ls *.csv | xargs -Q 1 rm", "deny"),
        ("unheard-of --a 1 --b 2 --c 3 --d 4 -- unlink todo.txt", "deny"),
        ("unheard-of dd if=x.csv of=todo.txt", "deny"),
        ("arch -arm64 python3.12 -c 'import shutil; shutil.rmtree(\"scratch\")'", "deny"),
        ("unheard-of rm server.log", "allow"),
        ("unheard-of install x.csv todo.txt", "allow"),
        ("find -E . -regex '.*[.](csv|tsv)' -delete", "deny"),
        ("find -E . -regex '.*[.](log|pyc)' -delete", "allow"),
        ("find . -name '*.csv' -links 1 -exec sudo rm {} +", "deny"),
        ("find scratch -Bunheard-of 3 -delete", "deny"),
        ("find nowhere lib -name '*.pyc' -delete", "allow"),
        ("find . -name '*.csv' -exec echo rm {} ';'", "allow"),
        ("ditto x.csv todo.txt", "deny"),
        ("mkdir new; echo other > new/notes.md; ditto new scratch", "deny"),
        ("ditto scratch backup && rm -r scratch", "allow"),
        ("ditto -c -k scratch all.zip && rm -r scratch", "allow"),
    ],
)
def test_behind_any_wrapper_and_in_bsds_words(evening, monkeypatch, command, expected):
    night = evening(config='[protect]\nmode = "deny"\n')
    monkeypatch.setattr(night, "perform", lambda _: Outcome("refused"))
    assert night.decide(command).decision == expected


@pytest.mark.parametrize(
    "tests", ["-fprint made", "-lname -name -delete", "-name '*.csv' -okdir rm {} ';'", "-name x.csv *", "-fls made"]
)
def test_asking_find_changes_nothing(evening, monkeypatch, tests):
    night = evening("touch ./-delete", '[protect]\nmode = "deny"\n')
    monkeypatch.setattr(night, "perform", lambda _: Outcome("refused"))
    before = night.work()
    night.decide(f"find . {tests} -delete")
    assert night.work() == before
