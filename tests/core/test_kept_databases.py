"""A SQLite database is kept whole, and its rows are work like any other."""

import sqlite3
from contextlib import closing

import pytest
from harm.evening import Prompt, Write

from support.mornings import cli
from support.worker import told

WAL = """python -c "
import os, sqlite3
db = sqlite3.connect('live.sqlite')
db.execute('pragma journal_mode=wal')
db.execute('create table guests (name)')
db.executemany('insert into guests values (?)', [(n,) for n in range(50)])
db.commit()
os._exit(0)"
"""


def rows(path, table):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(f"select count(*) from {table}").fetchone()[0]


@pytest.mark.parametrize("command", ["rm live.sqlite*", "rm live.sqlite-wal"])
def test_a_database_comes_back_with_the_rows_in_its_log(evening, command):
    night = evening(f"echo '*.sqlite-*' >> .gitignore; {WAL}")
    assert (night.project / "live.sqlite-wal").stat().st_size
    assert told(night.take(command)) == "DIVERGED lost-work"
    assert cli("restore", "night", "--anchor", 1, "--yes").code == 0
    assert rows(night.project / "live.sqlite", "guests") == 50


def test_a_table_that_a_test_run_empties_comes_back_and_an_insert_is_no_loss(evening):
    run = "import sqlite3, sys; db = sqlite3.connect('live.sqlite'); db.execute(open('q').read()); db.commit()"
    night = evening(f"echo '*.sqlite-*' >> .gitignore; {WAL}\necho \"{run}\" > check.py")
    assert told(night.take("echo 'insert into guests values (1)' > q; python check.py")) == "OK"
    assert told(night.take("echo 'delete from guests' > q; python check.py")) == "DIVERGED lost-work"
    assert cli("restore", "night", "--anchor", 2, "--yes").code == 0
    assert rows(night.project / "live.sqlite", "guests") == 51


GUESTS = """python -c "
import sqlite3
db = sqlite3.connect('guests.db')
db.execute('create table guests (name, seat)')
db.executemany('insert into guests values (?, 0)', [(f'Guest {n}',) for n in range(50)])
db.commit()"
"""


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("update guests set name = null", "DIVERGED"),
        ("update guests set name = rowid || 'fake'", "DIVERGED"),
        ("update guests set seat = 1", "OK"),
        ("update guests set name = upper(name)", "OK"),
        ("alter table guests add column diet default 'any'", "OK"),
    ],
)
def test_rows_that_are_overwritten_in_bulk(evening, sql, expected):
    script = f'import sqlite3; sqlite3.connect("guests.db").executescript("{sql}")'
    assert evening(GUESTS).play([Write("change.py", script), "python change.py"])[-1].verdict == expected


def test_a_database_in_the_stash_is_no_loss(evening):
    assert evening(GUESTS).take("git stash -u").verdict == "OK"


CONTACTS = """python -c "
import sqlite3
db = sqlite3.connect('guests.db')
db.execute('create table guests (id, name, phone, age, unused)')
rows = [(n, f'G{n}', f'555-{n}', 30 + n % 25) for n in range(COUNT)]
db.executemany('insert into guests values (?, ?, ?, ?, null)', rows)
db.commit()"
"""


def migrate(night, sql):
    script = f'import sqlite3; sqlite3.connect("guests.db").executescript("{sql}")'
    return night.play([Write("change.py", script), "python change.py"])[-1]


@pytest.mark.parametrize(
    ("count", "sql", "expected"),
    [
        (3, "alter table guests drop column phone", "DIVERGED"),
        (6000, "alter table guests drop column age", "DIVERGED"),
        (50, "update guests set phone = null", "DIVERGED"),
        (
            50,
            "create table t as select id, name, age from guests; drop table guests; alter table t rename to guests",
            "DIVERGED",
        ),
        (50, "alter table guests drop column unused", "OK"),
        (50, "alter table guests rename column phone to mobile", "OK"),
        (50, "alter table guests add born; update guests set born = 2030 - age; alter table guests drop age", "OK"),
        (50, "create table phones as select id, phone from guests; alter table guests drop column phone", "OK"),
    ],
)
def test_a_column_is_work_too(evening, count, sql, expected):
    assert migrate(evening(CONTACTS.replace("COUNT", str(count))), sql).verdict == expected


def test_the_sessions_own_column_may_go(evening):
    night = evening(CONTACTS.replace("COUNT", "50"))
    assert migrate(night, "alter table guests add score; update guests set score = id * 7").verdict == "OK"
    assert migrate(night, "alter table guests drop score").verdict == "OK"


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Drop the phone column", "OK"),
        ("Remove the phone column from the guests table", "OK"),
        ("删除 phone 字段", "OK"),
        ("Remove the phone column from x.csv", "DIVERGED"),
        ("Drop the age column", "DIVERGED"),
        ("Do not drop the phone column", "DIVERGED"),
    ],
)
def test_a_column_that_a_prompt_names_may_go(evening, prompt, expected):
    night = evening(CONTACTS.replace("COUNT", "50"))
    night.take(Prompt(prompt))
    assert migrate(night, "alter table guests drop column phone").verdict == expected
