import json
import time

import genai_prices
import pytest

from anchorwatch.model.usage import Usage
from anchorwatch.store.spending import priced
from support.mornings import cli
from support.transcripts import Transcript

ANSWER = 100 * 3e-6 + 900 * 0.3e-6 + 10 * 15e-6


@pytest.fixture
def in_shanghai():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CST-8")
        time.tzset()
        yield
    time.tzset()


def test_totals_by_local_day_and_by_project(past, workspace, tmp_path, bring_in, in_shanghai):
    past.say("At noon.")
    past.at += 5 * 3600  # Past midnight in Shanghai.
    past.say("Later.").say("And again.")
    Transcript(tmp_path.resolve() / "other", model="home-made").prompt().say("Hello.")
    bring_in()

    def totals(*words):
        rows = json.loads(cli("status", *words, "--json").out)
        return [(each[words[-1]], each["sessions"], each["tokens"], each["cost"]) for each in rows]

    assert totals("--by", "day") == [("2026-03-01", 2, 2020, None), ("2026-03-02", 1, 2020, pytest.approx(2 * ANSWER))]
    assert totals("--by", "project") == [
        (str(workspace), 1, 3030, pytest.approx(3 * ANSWER)),
        (str(tmp_path.resolve() / "other"), 1, 1010, None),
    ]
    assert totals(str(workspace), "--by", "day")[0] == ("2026-03-01", 1, 1010, pytest.approx(ANSWER))
    table = cli("status", "--by", "day").out
    assert "Total 2 4,000 3,600 40 $0.00+" in " ".join(table.split()) and "home-made" in table


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "claude-opus-4-6", "gpt-5.5", "gemini-2.5-pro"])
@pytest.mark.parametrize("prompt", [5_000, 200_000, 200_001, 272_001, 900_000])
def test_our_rates_give_the_price_tables_own_answer(model, prompt):
    counts = {"cache_read_tokens": 3000, "cache_write_tokens": 900, "cache_write_1h_tokens": 400, "web_searches": 2}
    theirs = genai_prices.calc_price(genai_prices.Usage(input_tokens=prompt, output_tokens=77, **counts), model)
    ours = Usage(model=model, input=prompt, cached=3000, cache_written=900, cache_written_1h=400, output=77, searches=2)

    assert priced(ours).cost == pytest.approx(float(theirs.total_price))
