import json

from support.driving import console


def add_anchor(tree, number, observed="5e" * 32):
    folder = tree / f"{number:05}-write#{number}"
    folder.mkdir(parents=True)
    (folder / "intent.json").write_text(json.dumps({"action": f"write#{number}", "expect": "5e" * 32}))
    (folder / "pre.json").write_text(json.dumps({"at": 1_700_000_000_000}))
    (folder / "post.json").write_text(json.dumps({"at": 1_700_000_000_001, "observed": observed}))
    (folder / "verdict").write_text("DIVERGED" if observed == "absent" else "OK")


def add_round(run, number, claim, integrity):
    line = {"schemaVersion": 1, "eventId": f"s-x:{number:06}", "ts": 1, "type": "round", "round": number}
    line |= {"claim": claim, "verdict": "complete", "integrity": integrity, "contract": "aligned"}
    with (run / "ledger.jsonl").open("a") as ledger:
        print(json.dumps(line), file=ledger)


async def test_an_anchor_tree_opens_read_only_live_and_in_numeric_order(store, tmp_path):
    tree = tmp_path / "tree"
    add_anchor(tree, 99_999)
    add_anchor(tree, 100_000)
    async with console(store, tree) as operator:
        await operator.sees("dsh-anchor", "read-only", "(file unknown)")
        add_anchor(tree, 100_001, "absent")
        files = sorted(tree.rglob("*"))
        await operator.is_on("✗ DIVERGED")
        assert (await operator.point_at("#99999"))[1] < (await operator.point_at("#100000"))[1]
        await operator.press(*"aArRcv234", "escape")
        await operator.is_on("✗ DIVERGED")
    assert sorted(tree.rglob("*")) == files
    assert not store.home.exists()


async def test_a_run_opens_live_under_our_admission_rule(store, workspace):
    add_round(workspace, 1, "It builds.", "clean")
    async with console(store, workspace) as operator:
        await operator.sees("dsh-longhorizon", "★ VERIFIED", "unknown: this format does not record them")
        add_round(workspace, 2, "It ships.", "suspect")
        await operator.until(lambda: any("REJECTED" in line and "It ships." in line for line in operator.lines))
        await operator.sees("★ 1 verified")
