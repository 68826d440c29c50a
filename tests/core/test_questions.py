"""A turn that ends on a question leaves its session asking."""

import json

import pytest

from anchorwatch.model.questions import question_in
from support.acting import Agent
from support.audits import anchorwatch


@pytest.mark.parametrize(
    "question",
    [
        "I need you to decide: keep v1.2, or drop it.",
        "Which database should I use?",
        "Would you like me to use Postgres or SQLite?",
        "**Should the old API stay?** Until then I will leave it.",
        "Which one do you want?\n\n1. Postgres\n\n2. SQLite\n\nI lean to the first.",
        "Question: is the key in the vault",
        "应该用哪个数据库？",
        "需要你决定：保留还是删除。",
        "どちらを使いますか？",
    ],
)
def test_it_asks(question):
    assert question_in(f"I read the code.\n\n{question}") == " ".join(question.split())


@pytest.mark.parametrize(
    "choices",
    ["Two ways:\n\n1. A table\n2. A file", "Two ways:\n- A table\n- A file", "Option A: a table\n\nOption B: a file"],
)
def test_choices_that_come_first_stay_with_the_question(choices):
    assert question_in(f"I read the code.\n\n{choices}\n\nWhich one?") == f"Which one? ({' '.join(choices.split())})"


@pytest.mark.parametrize(
    "message",
    [
        "Done.",
        "Done. Would you like me to add tests too?",
        "Done. Anything else?",
        "Why did it fail? The cache was stale. It is fixed.",
        "The pattern is now `a.*?`",
        "It prints:\n```\nContinue?\n\nReally?\n```",
        "See https://example.invalid/a?b=1",
        "## What changed?\n\nThe parser.",
        "Which file was it?\n\nIt was a.py.\n\nI fixed it.\n\nThe tests pass.",
        "完成了。需要我继续优化吗？",
    ],
)
def test_it_does_not_ask(message):
    assert question_in(message) == ""


def test_status_shows_the_question_until_the_next_prompt(supervisor, workspace):
    def shown():
        (row,) = json.loads(anchorwatch("status", "--json").stdout)
        return row["activity"], row["question"], bool(row["reasons"])

    agent = Agent(supervisor, workspace, "chat").prompt("Paint it").turn_end("Red or blue?")
    assert shown() == ("asking", "Red or blue?", True)
    agent.prompt("Blue").turn_end("It is blue.")
    assert shown() == ("idle", None, False)
