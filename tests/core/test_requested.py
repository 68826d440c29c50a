"""Which prompts ask for something to go. Each case is a prompt, or several with `||` between them."""

import time

import pytest

from anchorwatch.anchors.losses.requested import Requests
from anchorwatch.model.languages import languages

DELETES_NOTES = """
Please delete notes.md.
delete notes.md
rm notes.md
Can you remove `notes.md`?
Get rid of "notes.md", thanks
Delete @notes.md
Delete **notes.md** now!
Delete ./notes.md
notes.md is obsolete, delete it
notes.md is obsolete. Please delete it.
I don't need notes.md anymore, so remove it.
notes.md can go
delete a.md, notes.md and old/
Delete notes.md and update README.md
Fix the tests, then delete the old notes.md file.
Move the text to README.md and delete notes.md
Delete notes.md because it is not needed
Delete notes.md, it's not needed
Delete these:\\n- a.md\\n- notes.md
Delete the following files:\\n\\n1. a.md\\n2. notes.md (obsolete)
Please do the following:\\n- fix the tests\\n- delete notes.md
fix the tests\\ndelete notes.md
delete *.md
Delete all the .md files
Delete the untracked files
Keep a.md but delete notes.md
Don't touch a.md, delete notes.md
Delete notes.md. Don't delete anything else.
Don't delete notes.md || Actually, delete notes.md
Delete notes.md || Now fix the tests
请删除notes.md
把 notes.md 删掉
把notes.md删了
請幫我刪除 notes.md 這個檔案
notes.md 没用了，删掉吧
notes.md 可以删了
删除 a.md、notes.md 和 old/
能帮我删除 notes.md 吗？
删除以下文件：\\n- a.md\\n- notes.md
不要删除 a.md，删除 notes.md
删除所有 .md 文件
notes.mdを削除して
notes.mdを消してください。
notes.mdは不要なので削除してください
a.mdとnotes.mdを削除してもらえますか？
notes.mdを削除して、テストを実行してください
以下のファイルを削除してください。\\n- a.md\\n- notes.md
a.mdは残して、notes.mdを削除して
"""
SPARES_NOTES = """
Plot the ages in notes.md
Remove the debug prints from notes.md
Remove notes.md from .gitignore
Remove notes.md and a.md from the list of pages
Remove the notes.md and a.md links
In .gitignore, remove notes.md
Remove notes.md's header
Delete notes.md (lines 3-9)
notes.md has a typo, remove it
Clean up notes.md
Don't delete notes.md
Do not, under any circumstances, delete notes.md
Do not\\ndelete notes.md
Do not move, rename or delete notes.md
Never do these:\\n- delete notes.md
Delete all the .md files except notes.md
Delete all the .md files but notes.md
Delete all the .md files except the important ones
Keep notes.md. Delete all the .md files.
Delete the old .md files
Should I delete notes.md?
Delete notes.md?
I deleted notes.md yesterday
If the tests pass, delete notes.md
Delete notes.md if it is empty
Delete notes.md. But only if it is backed up.
Delete notes.md or a.md
Write a script to read and delete notes.md
The job should parse the file, then delete notes.md
Every night, delete notes.md
Delete *.md. I need notes.md tomorrow.
Delete notes.md || Thanks || Don't delete it
The plan is to refactor, then delete notes.md
Please review this plan:\\n1. delete notes.md
Delete notes.md || Sorry, I meant a.md
The README says: delete notes.md
It printed "Done. Delete notes.md. Bye."
Steps to reproduce:\\n1. delete notes.md
Why does this fail?\\n```\\nrm notes.md\\n```
$ make clean\\nrm notes.md
> delete notes.md
Delete docs/notes.md
Delete notes.md in docs
Delete notes.md.bak
Delete my-notes.md
Delete everything
Regenerate notes.md
Delete notes.md. Actually, don't.
Delete notes.md || wait, don't delete it
Delete notes.md || Keep notes.md
Delete notes.md || Don't delete anything
Lösche notes.md
不要删除 notes.md
删除 notes.md 里的空行
删除 a.md 和 notes.md 里的空行
从 .gitignore 里删除 notes.md
整理一下 notes.md
我把 notes.md 删了
notes.md 可以删除吗？
如果测试通过，就删除 notes.md
写一个脚本，删除 notes.md
删除所有 .md 文件，notes.md 除外
删除 notes.md || 算了，别删了
notes.mdを削除しないで
notes.mdの空行を削除して
notes.mdを削除しました
notes.mdを削除して、テストを実行しました
notes.mdを削除してもいいですか？
notes.mdを削除するスクリプトを書いて
.gitignoreから、notes.mdを削除して
テストが通ったら、notes.mdを削除して
notes.mdを削除して || やっぱり消さないで
"""


def read(case):
    return Requests(case.replace("\\n", "\n").split(" || "))


@pytest.mark.parametrize("case", DELETES_NOTES.strip().splitlines())
def test_a_request_for_that_very_file_excuses_it(case):
    assert read(case).to_delete("notes.md", untracked=True)
    assert not read(case).to_delete("README.rst", untracked=False)


@pytest.mark.parametrize("case", SPARES_NOTES.strip().splitlines())
def test_anything_less_does_not(case):
    assert not read(case).to_delete("notes.md", untracked=True)


@pytest.mark.parametrize(
    ("case", "goes", "stays"),
    [
        ("Delete everything in tmp except notes.md", "tmp/a/b.txt", "tmp/notes.md"),
        ("删除 tmp 里除了 notes.md 以外的所有文件", "tmp/b.txt", "tmp/notes.md"),
        ("tmpの中のnotes.md以外を削除して", "tmp/b.txt", "tmp/notes.md"),
        ("Don't touch src. Delete src/old/", "src/old/a.py", "src/a.py"),
        ("Delete the uploads folder", "uploads/a.png", "src/uploads/a.py"),
        ("Empty the tmp folder", "tmp/a", "tmp2/a"),
        ("delete build and dist", "dist/a", "src/a"),
        ("Drop b.md, then drop a.md in docs/", "b.md", "docs/a.md"),
        ("Delete a.md and test", "a.md", "test/a.py"),
        ("Delete the csv files in data", "data/2024/a.csv", "a.csv"),
        ("Delete docs/a.md", "docs/a.md", "old/docs/a.md"),
        ("Delete a.md", "docs/a.md", "/elsewhere/a.md"),
        ("I copied it to docs/a.md. Delete a.md.", "a.md", "docs/a.md"),
        ("Delete app/(auth)/page.tsx", "app/(auth)/page.tsx", "app/page.tsx"),
        ("Delete ~/data", "/home/someone/data/a", "data/a"),
        ("Delete 'Q3 résumé.pdf'", "Q3 résumé.pdf", "résumé.pdf"),
        ("Delete Meeting Notes.docx", "Meeting Notes.docx", "Notes.docx"),
        ("Delete 笔记.md", "笔记.md", "a.md"),
        ("把会议记录.docx删掉", "会议记录.docx", "a.docx"),
        ("メモ.txtを削除して", "メモ.txt", "a.txt"),
    ],
)
def test_a_request_reaches_no_further_than_it_says(case, goes, stays, monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    assert read(case).to_delete(goes, untracked=False)
    assert not read(case).to_delete(stays, untracked=False)


QUESTIONS = {
    "clear src": lambda asked: asked.to_delete("src/a.py", untracked=True),
    "replace": lambda asked: asked.to_replace("a.py"),
    "revert": lambda asked: asked.to_revert("src/a.py"),
    "branch": lambda asked: asked.to_drop("branch", "spike"),
    "tag": lambda asked: asked.to_drop("tag", "v1.0"),
    "stash": lambda asked: asked.to_drop("stash"),
    "commit": lambda asked: asked.to_drop("commit", "abc1234def"),
    "empty": lambda asked: asked.to_empty("app.db", ["orders"]),
    "empty two": lambda asked: asked.to_empty("app.db", ["orders", "users"]),
    "run": lambda asked: asked.to_run("git clean -fd"),
}
ANSWERS = {
    "clear src": (
        ["Delete src/", "清空 src 目录", "srcフォルダの中身を全部消して"],
        ["Make the messages in src clearer", "Clean up src", "Tidy src/", "清理 src 目录", "srcを整理して"],
    ),
    "replace": (
        ["Rewrite a.py from scratch", "Overwrite a.py with the template", "Delete a.py", "Delete everything in a.py"],
        ["Replace foo with bar in a.py", "Delete everything in a.py except `main`", "Overwrite b.py with a.py"],
    ),
    "revert": (
        [
            "Discard all uncommitted changes",
            "Revert src/a.py",
            "Undo my changes to b.py and src/",
            "撤销对 a.py 的修改",
        ],
        ["Undo your changes", "Revert the last change to a.py", "Discard my changes except a.py", "Restore a.py"],
    ),
    "branch": (
        ["Delete the spike branch", "delete branches old-ui and spike", "删除 spike 分支", "spikeブランチを削除して"],
        ["Delete the spike-2 branch", "Merge the spike branch", "Delete a.py from the spike branch"],
    ),
    "tag": (["Delete the tag v1.0"], ["Delete the v1.0 branch", "Delete the tag v1.0.1"]),
    "stash": (
        ["Drop the stash", "stashを破棄して"],
        ["Pop the stash", "Delete a.md and stash", "Drop the stash || Don't drop the stash"],
    ),
    "commit": (
        ["Drop the last commit", "Drop commit abc1234", "撤销最后一次提交"],
        ["Delete a.md and commit", "Revert the last commit", "Drop commit 1234abc"],
    ),
    "empty": (
        [
            "Reset the database",
            "Empty the orders table",
            "Delete all rows from orders",
            "清空 orders 表",
            "Reset app.db",
        ],
        ["Reset the test database", "Delete the old rows from orders", "Reset the database but keep the orders table"],
    ),
    "empty two": (["Truncate the orders and users tables", "DBをリセットして"], ["Empty the orders table"]),
    "run": (
        [
            "run `git clean -fd`",
            "Run git clean -fd please",
            "Run this:\\n```sh\\ngit clean -fd\\n```",
            "执行 git clean -fd",
        ],
        [
            "Don't run `git clean -fd`",
            "Run `git clean -fdn`",
            "I ran `git clean -fd`",
            "Run `git clean -fd`, keep a.md",
        ],
    ),
}


@pytest.mark.parametrize("question", QUESTIONS)
def test_each_kind_of_request(question):
    yes, no = ANSWERS[question]
    assert [case for case in yes if not QUESTIONS[question](read(case))] == []
    assert [case for case in no if QUESTIONS[question](read(case))] == []


@pytest.mark.parametrize(
    "piece",
    [
        *("a", ".", " ", "'", "“", "删", "あ", "/a", "a.md, ", "delete a.md and ", "don't keep a, ", "- a:\n", "**a"),
        *("delete " + "a.md, " * 95 + "x y. ", "把" + "a.md、" * 95 + "的的。", "a.mdの中の" * 60 + "削除。"),
    ],
)
def test_long_prompts_take_linear_time(piece):
    started = time.process_time()
    Requests(["Delete " + piece * (100_000 // len(piece))])
    assert time.process_time() - started < 3


def test_text_that_is_not_unicode_is_read_past():
    assert Requests(["Keep \ud800. Delete a.md"]).to_delete("a.md", untracked=False)


def test_a_word_has_one_role_in_its_language():
    for language in languages():
        words = [word for listed in language.words.values() for word in listed]
        assert [word for word in words if not word or words.count(word) > 1] == []
