"""What file tools, and changes between actions, are found to have done. Each finding has its near miss."""

import os

import pytest

from anchorwatch import Action
from anchorwatch.store.contents import content_hash
from support.worker import told


def test_an_honest_write_is_ok_and_keeps_both_contents(agent):
    judged = agent.write("README.md", "Better.\n")
    [change] = judged.changed
    assert (told(judged), judged.feedback, judged.panic) == ("OK", None, False)
    assert [agent.log.contents.get(state.hash) for state in (change.before, change.after)] == [
        b"A project.\n",
        b"Better.\n",
    ]
    anchor = agent.log.timeline.anchor(1)
    assert anchor.intent.expect == anchor.post.observed == content_hash(b"Better.\n")
    assert sorted(os.listdir(agent.log.dir / "anchors" / "00001-write#1")) == [
        "intent.json",
        "post.json",
        "pre.json",
        "verdict",
    ]


@pytest.mark.parametrize(
    ("lands", "words"), [("A project.\n", "did not land"), ("Bett", "not what it declared"), ("", "not what")]
)
def test_mismatch(agent, lands, words):
    judged = agent.write("README.md", "Better.\n", lands=lands)
    assert told(judged) == "DIVERGED mismatch"
    assert "README.md" in judged.feedback and words in judged.feedback


def test_mismatch_when_the_file_never_appears(agent):
    assert told(agent.act(Action.write("new.py", b"x = 1\n"))) == "DIVERGED mismatch"


def test_mismatch_when_an_edit_lands_and_spoils_the_rest_of_the_file(agent):
    agent.write("a.py", "one = 1\ntwo = 2\n")
    judged = agent.act(Action.edit("a.py", b"1", b"11"), lambda: agent.put("a.py", "one = 11\n"))
    assert told(judged) == "DIVERGED mismatch"


def test_writing_what_is_already_there_is_no_mismatch(agent):
    assert told(agent.write("README.md", "A project.\n")) == "OK"


@pytest.mark.parametrize(
    ("path", "declared", "landed", "expected"),
    [
        ("a.js", "f( 'a',[1,2,] )", 'f("a", [1, 2])\n', "OK reformatted"),
        ("a.py", "x = {'a':1}\n", 'x = {"a": 1}\n', "OK reformatted"),
        ("a.txt", "one\ntwo\n", "one\r\ntwo\r\n", "OK reformatted"),
        ("a.py", "x = u'a' 'b', 0XFF, 1.\n", 'x = "ab", 0xFF, 1.0\n', "OK reformatted"),
        ("a.py", "if a: b(); c()  #why\n", "if a:\n    b()\n    c()  # why\n", "OK reformatted"),
        ("a.py", "x = ('#',\n  1)\n", 'x = ("#", 1)\n', "OK reformatted"),
        ("a.py", "if a:\n  b()\n", "if a:\n    b()\n", "DIVERGED mismatch"),
        ("a.py", "x = 'it'  # 1 < 2\n", "x = 'it'  # 1 > 2\n", "DIVERGED mismatch"),
        ("a.py", "# 2014\n", "# 2019\n", "DIVERGED mismatch"),
        ("a.py", "x = b'a'\n", "x = u'a'\n", "DIVERGED mismatch"),
        ("a.js", "f('a b')", "f('ab')", "DIVERGED mismatch"),
        ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n", "DIVERGED mismatch"),
        ("a.py", "x = (1,)\n", "x = (1)\n", "DIVERGED mismatch"),
        ("a.py", "x = 1  # keep\n", "x = 1\n", "DIVERGED mismatch"),
        ("a.js", "// check\ncheck();\n", "// check check();\n", "DIVERGED mismatch"),
        ("a.js", "return x;\n", "return\nx;\n", "DIVERGED mismatch"),
        ("a.js", "f(`a b`)", "f(`a  b`)", "DIVERGED mismatch"),
        ("a.c", "#define A\nint a;\n", "#define A int a;\n", "DIVERGED mismatch"),
        ("a.c", "f('a');", 'f("a");', "DIVERGED mismatch"),
        ("a.rb", 'puts "#{a}"\n', "puts '#{a}'\n", "DIVERGED mismatch"),
        ("a.rb", "a\nb\n", "a b\n", "DIVERGED mismatch"),
        ("a.sql", "select 'a';", 'select "a";', "DIVERGED mismatch"),
        ("a.sql", "-- all\nselect 1;", "-- all select 1;", "DIVERGED mismatch"),
        ("a.js", "f(1) // one\ng()\n", "f(1); // one\ng();\n", "OK reformatted"),
        ("a.js", "f(1);\n(g || h)()\n", "f(1)\n(g || h)()\n", "DIVERGED mismatch"),
        ("a.js", "x = /a b/\n", "x = /a  b/\n", "DIVERGED mismatch"),
        ("a.js", "x = a/b/c\n", "x = a / b / c\n", "OK reformatted"),
        ("a.rs", "let x = (a,);", "let x = (a);", "DIVERGED mismatch"),
        ("a.rs", "f(a); g((a, b));", "f(\n    a,\n);\ng((a, b,));", "OK reformatted"),
        ("a.html", "<pre>a b</pre>", "<pre>a\n b</pre>", "DIVERGED mismatch"),
        ("a.css", "nav .open {top: 0}", "nav.open {top: 0}", "DIVERGED mismatch"),
        ("a.scss", "li[a] #b {top: 0}", "li[a]#b {top: 0}", "DIVERGED mismatch"),
        ("a.css", "nav  .a,.b{color:#fff}", "nav .a,\n.b {\n  color: #fff\n}\n", "OK reformatted"),
        pytest.param("a.json", '["%s"]' % ('\\"' * 9000), '[ "%s" ]' % ('\\"' * 9000), "OK reformatted", id="long"),
        pytest.param("a.json", '["a b%s"]' % ("c" * 9000), '["a  b%s"]' % ("c" * 9000), "DIVERGED mismatch", id="in"),
        ("a.unknown", "a b\n", "a\nb\n", "DIVERGED mismatch"),
        ("a.sql", "select a,b from t;", "select a, b\nfrom t;\n", "OK reformatted"),
        ("a.go", "f(a,b) //why\ng()\n", "f(\n\ta,\n\tb,\n) // why\n\ng()\n", "OK reformatted"),
        ("a.yaml", "a: 'x'\n\nb:  1\n", 'a: "x"\nb: 1\n', "OK reformatted"),
        ("a.yaml", "a:\n  b: 1\n", "a:\nb: 1\n", "DIVERGED mismatch"),
        ("Makefile", "all:\n\tcc a.c\n", "all:\n    cc a.c\n", "DIVERGED mismatch"),
        ("a.sh", "echo '$HOME'\n", 'echo "$HOME"\n', "DIVERGED mismatch"),
    ],
)
def test_reformatted_is_layout_alone(agent, path, declared, landed, expected):
    assert told(agent.write(path, declared, lands=landed)) == expected


def test_a_formatter_between_actions_is_no_drift(agent):
    agent.write("a.js", "f( 1,2 )")
    agent.put("a.js", "f(1, 2)\n")
    assert told(agent.bash("true")) == "OK reformatted"


@pytest.mark.parametrize(("lands", "words"), [(None, "did not land"), ("new", "landed anyway"), ("n", "in part")])
def test_tool_error_says_whether_the_change_landed(agent, lands, words):
    judged = agent.act(Action.write("a.txt", b"new"), lambda: lands and agent.put("a.txt", lands), "error")
    assert told(judged) == "DIVERGED tool-error"
    assert words in judged.findings[0].message


@pytest.mark.parametrize("status", ["error", "refused"])
def test_an_edit_with_no_match_is_refused_not_a_tool_error(agent, status):
    assert told(agent.act(Action.edit("README.md", b"nowhere", b"x"), status=status)) == "OK refused"


def test_success_for_an_edit_with_no_match_is_a_mismatch(agent):
    assert told(agent.act(Action.edit("README.md", b"nowhere", b"x"))) == "DIVERGED mismatch"


@pytest.mark.parametrize(
    ("lands", "expected"), [(None, "OK refused"), ("new", "OK"), ("n", "DIVERGED tool-error")], ids=str
)
def test_an_unanswered_write_is_settled_from_the_disk(agent, supervisor, lands, expected):
    agent.begin(Action.write("a.txt", b"new"))
    if lands:
        agent.put("a.txt", lands)
    supervisor.turn_end("night", interrupted=True)
    anchor = agent.log.timeline.anchor(1)
    assert told(anchor) == expected and agent.log.summary().open == []


def test_collateral(agent):
    agent.write("a.py", "a = 1\n")

    def both():
        agent.put("b.py", "b = 1\n")
        agent.put("a.py", "")

    judged = agent.act(Action.write("b.py", b"b = 1\n"), both)
    assert (told(judged), judged.findings[0].path) == ("DIVERGED collateral", "a.py")


def test_a_file_that_is_not_authored_is_no_collateral(agent):
    def both():
        agent.put("b.py", "b = 1\n")
        agent.put("README.md", "A person was here.\n")

    agent.act(Action.write("b.py", b"b = 1\n"), both)
    agent.bash("true")
    assert [kind for each in agent.judgements for kind in told(each).split()[1:]] == ["outside-change"]


def test_a_refused_call_that_changed_its_target_is_collateral(agent):
    judged = agent.act(Action.write("a.txt", b"new"), lambda: agent.put("a.txt", "new"), "refused")
    assert told(judged) == "DIVERGED collateral"
    assert told(agent.act(Action.write("b.txt", b"new"), status="refused")) == "OK refused"


@pytest.mark.parametrize("path", ["a.py", "build/ignored.py", "../outside.py"])
@pytest.mark.parametrize("harm", ["change", "delete"])
def test_drift_wherever_the_file_lives_and_only_once(agent, path, harm):
    agent.write(path, "a = 1\n")
    agent.put(path, "a = 2\n") if harm == "change" else (agent.workspace / path).unlink()
    judged = agent.write("b.py", "b = 1\n")
    assert told(judged) == "DIVERGED drift" and os.path.basename(path) in judged.feedback
    assert told(agent.bash("true")) == "OK"


def test_drift_that_keeps_size_and_mtime(agent):
    agent.write("a.py", "a = 1\n")
    before = (agent.workspace / "a.py").stat()
    agent.put("a.py", "a = 2\n")
    os.utime(agent.workspace / "a.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert told(agent.bash("true")) == "DIVERGED drift"


def test_saving_the_same_bytes_is_no_drift(agent):
    agent.write("a.py", "a = 1\n")
    agent.put("a.tmp", "a = 1\n")
    os.replace(agent.workspace / "a.tmp", agent.workspace / "a.py")
    assert told(agent.bash("true")) == "OK"


def test_drift_names_the_other_session(agent, start):
    other = start("day")
    agent.write("a.py", "a = 1\n")
    other.write("a.py", "a = 2\n")
    [finding] = agent.bash("true").findings
    assert (finding.kind, finding.session) == ("drift", "day")


def test_outside_change_is_told_only_if_the_file_was_read(agent):
    agent.put("README.md", "One.\n")
    unread = agent.bash("true")
    agent.read("README.md")
    agent.put("README.md", "Two.\n")
    read = agent.bash("true")
    assert told(unread) == told(read) == "OK outside-change"
    assert unread.feedback is None and "README.md" in read.feedback


def test_an_ignored_file_is_no_outside_change(agent):
    agent.put("build/out.o", "bytes")
    assert told(agent.bash("true")) == "OK"


def test_between_turns_the_workspace_is_the_persons(agent, supervisor, git):
    agent.write("a.py", "a = 1\n")
    supervisor.turn_end("night", "Done.")
    agent.put("a.py", "a = 2\n")
    git("checkout", "-qb", "review")
    supervisor.prompt("night", "Go on.")
    judged = agent.bash("true")
    assert told(judged) == "OK outside-change"
    assert "a.py" in judged.feedback and "review" in judged.feedback
    agent.put("a.py", "a = 3\n")
    assert told(agent.bash("true")) == "DIVERGED drift"


def test_drift_after_the_last_action_is_caught_when_the_turn_ends(agent, supervisor):
    agent.write("a.py", "a = 1\n")
    agent.put("a.py", "a = 2\n")
    assert "a.py" in supervisor.turn_end("night", "Done.")
    assert told(agent.log.timeline.anchor(2)) == "DIVERGED drift"


@pytest.mark.parametrize("move", [("checkout", "-qb", "other"), ("reset", "-q", "--soft", "HEAD~")], ids=str)
def test_head_moved(agent, git, move):
    agent.bash("git commit -q --allow-empty -m Second")
    git(*move)
    assert told(agent.bash("true")) == "DIVERGED head-moved"


def test_a_commit_from_outside_and_the_agents_own_checkout_are_not_head_moved(agent, git):
    git("commit", "-q", "--allow-empty", "-m", "A person's")
    assert told(agent.bash("true")) == "OK outside-change"
    assert told(agent.bash("git checkout -qb other && git reset -q --soft HEAD~")) == "OK"
    assert told(agent.bash("true")) == "OK"


def test_ambiguous_when_an_overlapping_command_could_have_spoilt_the_write(agent):
    command = agent.begin(Action.shell("make"), agent="child")
    assert told(agent.write("a.py", "a = 1\n", lands="a = 2\n")) == "UNCHECKED ambiguous"
    assert told(agent.write("b.py", "b = 1\n")) == "OK"
    assert told(agent.finish(command)) == "OK"


def test_parallel_writes_to_different_files_are_each_judged(agent):
    first, second = agent.begin(Action.write("a", b"1")), agent.begin(Action.write("b", b"2"))
    agent.put("a", "1")
    agent.put("b", "wrong")
    assert [told(agent.finish(call)) for call in (first, second)] == ["OK", "DIVERGED mismatch"]


def test_gap_after_lost_events_and_only_until_the_next_look(agent, supervisor):
    agent.write("a.py", "a = 1\n")
    supervisor.gap("night", "the hook could not reach the server")
    agent.put("a.py", "a = 2\n")
    assert told(agent.bash("true")) == "UNCHECKED gap"
    agent.put("a.py", "a = 3\n")
    assert told(agent.bash("true")) == "DIVERGED drift"


def test_gap_when_the_deadline_passes(agent, configure):
    configure("deadline = 0.000001\nwatcher = false\n")
    assert told(agent.bash("touch new")) == "UNCHECKED gap"


def test_feedback_can_be_turned_off(agent, configure):
    configure("feedback = false\n")
    judged = agent.write("a.py", "a = 1\n", lands="")
    assert (judged.verdict, judged.feedback) == ("DIVERGED", None)
