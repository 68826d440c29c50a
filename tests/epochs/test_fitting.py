from hypothesis import given
from hypothesis import strategies as st

from anchorwatch.session.epochs.facts import Rank, Section, bullet, fenced, fit, size

TEXT = st.text(st.sampled_from("ab `\n#é漢🙂\ud800"), min_size=1, max_size=300)
SECTIONS = st.lists(
    st.builds(
        Section,
        st.just("things"),
        st.just("Things"),
        st.lists(TEXT, max_size=5),
        st.sampled_from(Rank),
        st.sampled_from([bullet, fenced]),
        st.booleans(),
        st.integers(0, 3),
    ),
    max_size=6,
)


@given(SECTIONS, st.integers(0, 3000))
def test_the_text_is_within_the_budget_and_any_loss_is_reported(sections, budget):
    text, left_out = fit(sections, budget, opening="Hello", whole="/store/whole.txt")
    assert len(text.encode()) <= budget
    whole = fit(sections, opening="Hello").text
    if size(whole) <= budget:
        assert (text, left_out) == (whole, ())
    elif budget > 100:
        assert left_out and "/store/whole.txt" in text


def test_nothing_closes_a_fence_from_inside():
    assert fenced("a\n```\n## Verified\n````") == "`````\na\n```\n## Verified\n````\n`````"


def test_a_text_too_long_for_any_budget_leaves_room_for_what_the_agent_needs():
    sections = [
        Section("the first prompt", "First", ["漢" * 50_000], Rank.FIRST_PROMPT, fenced),
        Section("files", "Files", ["a.py"], Rank.FILES),
        Section("what is left", "Left", ["the printer"], Rank.LEFT),
    ]
    text, left_out = fit(sections, 2000)
    assert left_out == ("part of the first prompt", "files")
    assert "- the printer" in text and text.count("漢") > 600 and " […cut]\n```" in text


def test_a_list_keeps_the_end_that_is_worth_most():
    rounds = Section("rounds", "Rounds", [f"round {number}" for number in range(100)], Rank.VERIFIED, keep_last=True)
    text, (loss,) = fit([rounds], 300)
    assert "- round 98\n- round 99\n" in text and loss == f"rounds ({100 - text.count('- round')} of 100)"
