"""How rows are arranged, and worded."""

import random

import pytest

from anchorwatch.model.evidence import Counts, Run
from anchorwatch.model.summary import Summary
from anchorwatch.model.text import for_you
from anchorwatch.store.timeline_search import Sketch
from anchorwatch_app.console.timeline.outlining import Outliner
from anchorwatch_app.console.widgets.printer import as_plain_text
from anchorwatch_app.views.markdown import markdown_page
from anchorwatch_app.views.outline import arrange
from anchorwatch_app.views.rows import gist, result_of


def rows(*described):
    """Each is a kind, or a kind and its fields. They are a second apart, and an action's number is its place."""
    found = []
    for seq, each in enumerate(described, 1):
        kind, fields = (each, {}) if isinstance(each, str) else each
        found.append(Sketch(seq, kind, seq * 1000, seq, None, "", 0, None, None)._replace(**fields))
    return found


def test_words_that_were_recorded_late_stand_before_the_call_that_followed_them():
    assert arrange(rows("prompt", "anchor", "anchor", "read", ("message", {"at": 2500}))).order == [1, 2, 5, 3, 4]
    assert arrange(rows("anchor", "prompt", ("message", {"at": 0}))).order == [1, 2, 3]


@pytest.mark.parametrize("kinds", [("message", "claim", "turn-end"), ("claim", "turn-end", "message")])
def test_the_closing_message_is_shown_once_and_before_what_we_make_of_it(kinds):
    found = rows(*((kind, {"text": "Done."}) for kind in kinds))
    assert [found[seq - 1].kind for seq in arrange(found).order] == ["turn-end", "claim"]


def test_a_contradiction_stays_before_the_agents_reply_to_it():
    found = rows("contradicted", ("turn-end", {"text": "All pass."}), ("turn-end", {"text": "Two fail."}))
    assert arrange(found).order == [2, 1, 3]


def test_only_the_last_list_of_unverified_files_is_shown():
    assert arrange(rows("prompt", "claim", "prompt", "claim")).order == [1, 3, 4]


def test_the_same_words_in_a_later_turn_are_shown_again():
    said = {"text": "Done."}
    assert arrange(rows(("turn-end", said), "prompt", ("message", said))).order == [1, 2, 3]


def test_an_adoption_is_shown_only_after_a_crash_or_if_it_found_something():
    clean, dirty = ("adopted", {"detail": "clean"}), ("adopted", {"detail": "dirty"})
    assert arrange(rows("started", "prompt", "ended", clean, "started", "prompt", "ended")).order == [2, 6, 7]
    assert arrange(rows("prompt", "crashed", clean, "started")).order == [1, 2, 3, 4]
    assert arrange(rows("prompt", "ended", dirty, "started")).order == [1, 3]


def test_reads_fold_but_never_one_with_trouble():
    quiet, diverged = ("anchor", {"role": "read"}), ("anchor", {"role": "read", "is_trouble": 1})
    found = rows("read", quiet, "read", diverged, "read")
    assert (arrange(found).order, arrange(found).reads) == ([1, 4, 5], {1: [1, 2, 3]})
    assert arrange(found, toggled={1}).order == [1, 2, 3, 4, 5]


def test_subagents_that_work_side_by_side_each_stand_under_their_task():
    wrapper, a, b = ("anchor", {"role": "wrapper"}), {"agent": "a"}, {"agent": "b"}
    tasks = ("subagent", b | {"detail": 2}), ("subagent", a | {"detail": 1})
    found = rows(wrapper, wrapper, ("anchor", a), *tasks, ("anchor", b), "anchor", ("anchor", a))
    assert arrange(found).order == [1, 3, 8, 2, 6, 7]
    assert arrange(found, toggled={1}).order == [1, 2, 6, 7]


def test_a_folded_turn_keeps_its_trouble_and_boundaries_in_sight():
    found = rows("prompt", "anchor", ("anchor", {"is_trouble": 1}), "panic", "message", "epoch", "prompt", "anchor")
    assert arrange(found, toggled={1}).order == [1, 3, 4, 6, 7, 8]


class Recorded:
    def __init__(self, found):
        self.search, self._rows = self, found

    def sketches(self, after, up_to):
        return self._rows[after:up_to]


@pytest.mark.parametrize("seed", range(4))
def test_a_long_session_arranged_piecemeal_is_the_same_as_arranged_whole_and_loses_no_row(seed):
    chance, described = random.Random(seed), []
    while len(described) < 5000:
        started_by, agent = len(described) + 1, {"agent": f"agent-{len(described)}"}
        delegation = [("anchor", {"role": "wrapper"}), ("subagent", agent | {"detail": started_by})]
        delegation += [(chance.choice(("anchor", "read")), agent) for _ in range(chance.randrange(40))]
        late = ["anchor", ("message", {"at": started_by * 1000 - 1, "text": str(started_by)})]
        described += chance.choice([["prompt"], ["read"] * chance.randrange(9), ["anchor"] * 9, late, delegation])
    found = rows(*described)
    outliner = Outliner(Recorded(found))
    for count in range(700, len(found), 700):
        outliner.order(Summary(rows=count))
    outliner.toggle(toggled := chance.sample([each.seq for each in found if each.kind == "prompt"], 20))
    whole = arrange(found, set(toggled))
    assert outliner.order(Summary(rows=len(found))) == whole.order
    assert sorted([*whole.order, *whole.silent, *whole.hidden_by]) == [each.seq for each in found]


@pytest.mark.parametrize(
    ("run", "words"),
    [
        (Run(subject="tests", outcome="failed", counts=Counts(failed=2, passed=5)), "2 failed, 5 passed"),
        (Run(subject="tests", outcome="failed", counts=Counts(passed=5)), "tests failed"),
        (Run(subject="tests", outcome="empty"), "no test ran"),
        (Run(subject="lint", outcome="passed"), "lint passed"),
        (Run(subject="build", outcome="unknown"), None),
        (Run(subject="commit", outcome="passed"), None),
    ],
)
def test_a_runs_result(run, words):
    assert (found.text if (found := result_of(run)) else None) == words


def test_arguments_are_told_in_words_even_when_cut_short():
    assert gist('{"description": "找出 \\"callers\\"", "prompt": "Find all') == '找出 "callers"'
    assert gist('{"pattern": "def tax", "path": "src"}') == "def tax in src"
    assert gist('{"owner": "me", "number": 7}') == "owner me, number 7"
    assert gist("{ echo a; }") == "{ echo a; }"


def test_markdown_is_rendered_and_nothing_in_it_acts():
    text = "# Plan\n1. **Bold** `code`\n   - [docs](http://x.invalid)\n\n"
    text += "<b>[red]x[/red]</b> &#27;[2J\x1b]0;t\x07\n\n|a|bb|\n|-|-|\n|ccc|d|"
    lines = ["Plan", "", "1. Bold code", "   • docs (http://x.invalid)", "", "<b>[red]x[/red]</b> \ufffd[2J", ""]
    assert as_plain_text(markdown_page(text)).splitlines() == [*lines, "a    bb", "ccc  d"]


def test_our_sentences_speak_to_the_person():
    assert for_you("lost 3 lines of the operator's work") == "lost 3 lines of your work"
    assert for_you("The operator let the agent go on") == "You let the agent go on"
    assert for_you("`x`, which the operator has forbidden") == "`x`, which you have forbidden"


def test_a_message_does_not_open_on_a_rule():
    assert as_plain_text(markdown_page("---\n\nDone.\n\n---\n\nMore.")).split() == ["Done.", "───", "More."]
