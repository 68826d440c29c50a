import json

from anchorwatch.ledger import Ledger, Plan
from support.acting import report, verifier_command
from support.driving import console

TALL = (160, 70)


def with_verifier(configure, first="pass", more=""):
    configure(f"[verifier]\ncommand = {json.dumps(verifier_command(report(evidence='seen'), first=first))}\n{more}")


async def test_a_rejected_claim_shows_every_reason_and_what_made_it_good(store, configure, agent):
    configure("[verifier]\nchecks = ['cat result.txt && grep -q pass result.txt']\n")
    Plan(store, str(agent.workspace)).extend(["Parse numbers", "Parse strings"])
    agent.write("result.txt", "two cases fail\n")
    agent.claim("Numbers parse.", report("incomplete", evidence="ints work", missing="floats"), item="1")
    agent.write("result.txt", "all pass\n").claim("Numbers parse.", item="1")
    async with console(store, "night", size=TALL) as operator:
        await operator.sees("⊘ REJECTED", "★ VERIFIED", "1/2 verified")
        await operator.press("2")
        await operator.sees("○ left", "Parse strings", "made good by 2")
        await operator.press("G")
        await operator.sees(
            "Status: ✗ incomplete",
            "Integrity: ✓ clean",
            "Contract: ✓ aligned",
            "failed with exit code 1",
            "○ floats",
            "• ints work",
            "Made good by round 2.",
            "The verifier's whole report",
            "+ two cases fail",
        )
        await operator.press("o")
        await operator.is_on("#1")
        await operator.press("/", *"rejected", "enter")
        await operator.is_on("REJECTED")
        await operator.press("o")
        await operator.is_on("made good by 2")
        await operator.press("f", *"floats", "enter")
        await operator.sees("only floats: 1")


async def test_a_voided_round_names_the_paths(store, agent):
    agent.write("a.py", "a = 1\n").claim("It works.", first="open('forged.txt', 'w')")
    async with console(store, "night") as operator:
        await operator.press("2")
        await operator.sees("⊘ VOIDED", "✗ violation", "Changed during the audit", "✗ forged.txt")


async def test_an_unverified_claim_is_verified_with_one_key_and_shows_its_stage(store, configure, agent, tmp_path):
    gate = tmp_path / "gate"
    with_verifier(configure, f"import os, time\nwhile not os.path.exists({str(gate)!r}): time.sleep(0.02)\npass")
    agent.write("a.py", "a = 1\n").turn_end("The parser is ported.")
    async with console(store, "night") as operator:
        await operator.sees("? unverified  a.py", "v verify")
        await operator.press("v")
        await operator.until(
            lambda: any("Verifying round 1: " in line and line.endswith("s ") for line in operator.lines)
        )
        gate.touch()
        await operator.sees("Round 1 reviewed", "☆ 1 reviewed")
        await operator.no_longer_sees("no round has verified")
    assert [(each.claim, each.progress) for each in Ledger(agent.log).rounds()] == [("The parser is ported.", True)]


async def test_quitting_asks_first_and_then_cancels_the_verification(store, configure, agent):
    agent.write("a.py", "a = 1\n").claim("It works.", report("incomplete"))
    with_verifier(configure, "import time; time.sleep(600)")
    async with console(store, "night") as operator:
        await operator.press("2")
        await operator.is_on("REJECTED")
        await operator.press("v")
        await operator.sees("Verifying round 2")
        await operator.press("q")
        await operator.sees("is still running")
        await operator.push("quit")
    await operator.until(lambda: len(Ledger(agent.log).rounds()) == 2)
    assert not Ledger(agent.log).round(2).progress


async def test_with_no_verifier_it_says_how_to_set_one(store, agent):
    agent.write("a.py", "a = 1\n").turn_end("Done.")
    async with console(store, "night", size=TALL) as operator:
        await operator.sees("v verify")
        await operator.press("v")
        await operator.sees("[verifier]")
    assert not Ledger(agent.log).rounds()


async def test_flagged_tests_are_shown_and_accepted_with_one_key(store, configure, workspace, start):
    configure("[verifier]\nstrict_tests = true\n")
    (workspace / "test_a.py").write_text("def test_a():\n    assert 1 + 1 == 2\n")
    agent = start().write("test_a.py", "def test_a():\n    pass\n").claim("It works.")
    async with console(store, "night") as operator:
        await operator.press("2")
        await operator.sees("x accept tests", "! 1 flag", "test_a.py: 1 assertion removed")
        assert not Ledger(agent.log).round(1).progress
        await operator.press("x")
        await operator.is_on("REVIEWED")
