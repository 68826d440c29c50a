"""`run --jobs`"""

from support.nights import DONE


def meet(folder, name, other):
    """A step that ends only if the other item is being worked on at the same time."""
    return ["bash", f"touch {folder}/{name}; until test -e {folder}/{other}; do sleep 0.1; done"]


def test_items_are_worked_on_side_by_side_and_dependents_wait(night, git, plan, tmp_path):
    night.script_item("T1", meet(tmp_path, "one", "two"), ["write", "a", "a"], DONE)
    night.script_item("T2", meet(tmp_path, "two", "one"), ["write", "b", "b"], DONE)
    night.script_item("T3", ["bash", "cat a b > c"], DONE)
    options = plan("- [ ] T1 A", "- [ ] T2 B", "- [ ] T3 Both (depends on T1, T2)")
    result = night.run(*options, "--check", "true", "--jobs", 3)
    assert result["outcome"] == "verified" and git("show", f"{result['branch']}:c") == "ab", result["said"]
    assert git("show", f"{result['branch']}:PLAN.md").count("[x]") == 3
    assert len(git("worktree", "list").splitlines()) == 2 and len(git("branch").splitlines()) == 2
    assert "None of 1 session needs you" in night.command("status")[1]


def test_a_conflict_goes_back_to_an_agent(night, git, plan, tmp_path):
    for name, other in (("Red", "Blue"), ("Blue", "Red")):
        first = [meet(tmp_path, name, other), ["edit", "shared.txt", "line 5", name], DONE]
        night.script_item(name, *first, DONE, ["bash", "sed -i '/^[<=>]/d' shared.txt"], DONE)
    result = night.run(*plan("- [ ] Red", "- [ ] Blue"), "--check", "true", "--jobs", 2)
    merged = git("show", f"{result['branch']}:shared.txt")
    assert result["outcome"] == "verified" and "Red" in merged and "Blue" in merged and "<" not in merged
    assert "conflict markers in shared.txt" in night.prompts[2] and "still conflict markers" in night.prompts[3]


def test_a_check_that_fails_only_after_the_merge_goes_back_to_an_agent(night, git, plan, tmp_path):
    for name, other in (("Red", "Blue"), ("Blue", "Red")):
        night.script_item(name, meet(tmp_path, name, other), ["write", name, "x"], DONE, ["write", "truce", "x"], DONE)
    check = "test -e truce || test ! -e Red || test ! -e Blue || { echo they clash; false; }"
    result = night.run(*plan("- [ ] Red", "- [ ] Blue"), "--check", check, "--jobs", 2)
    assert result["outcome"] == "verified" and "they clash" in night.prompts[2].partition("Output of")[2]
    assert "merged with the work that was verified meanwhile" in night.prompts[2]


def test_limits_count_across_jobs(night, plan, tmp_path):
    for name in ("Red", "Blue"):
        night.script_item(name, ["spend", 600, 1], ["bash", "sleep 300"])
    result = night.run(*plan("- [ ] Red", "- [ ] Blue"), "--check", "true", "--jobs", 2, "--max-tokens", 1000)
    assert (result["outcome"], result["tokens"]) == ("out-of-budget", 1200)


def test_a_usage_limit_pauses_every_job(night, plan, tmp_path):
    record = f"{night.store.home}/runs/*/run.json"
    night.script_item("Red", meet(tmp_path, "Red", "Blue"), ["fail", "limit", "429", 3 * 3600])
    has_limit = f"""until grep -qE '"waitUntil": ?[1-9]' {record}; do sleep 0.1; done"""
    night.script_item("Blue", meet(tmp_path, "Blue", "Red"), ["bash", has_limit], DONE)
    night.env["NIGHT_REAL_CLOCK"] = "1"
    process = night.start(*plan("- [ ] Red", "- [ ] Blue"), "--check", "test -e never", "--jobs", 2)
    waiting = (line.split()[2] for line in process.stderr if "Waiting until" in line)
    assert {next(waiting), next(waiting)} == {"1:", "2:"} and len(night.prompts) == 2


def test_the_morning_is_of_every_job(night, plan, tmp_path):
    night.script_item(
        "Ant", meet(tmp_path, "one", "two"), ["write", "a", "a"], ["bash", "git add a; git commit -m A"], DONE
    )
    night.script_item("Bee", meet(tmp_path, "two", "one"), ["write", "b", "b"], ["finish", "All 12 tests pass."])
    night.run(*plan("- [ ] Ant", "- [ ] Bee"), "--check", "true", "--jobs", 2)

    def facts(session):
        lines = night.command("status", session)[1].splitlines()
        return [line.strip() for line in lines if line.split()[:1] in (["Claims"], ["Changed"], ["Git"])]

    first, second = (facts(each.info.id) for each in night.store.summaries())
    assert first == second and first[1:] == ["Changed    3 files, all verified"]
