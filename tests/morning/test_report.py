import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from anchorwatch.ledger import Plan
from anchorwatch.ledger.rounds.records import CheckResult
from anchorwatch.model.session_info import SessionInfo
from anchorwatch.session.adoption import adopt
from anchorwatch.session.epochs import begin_epoch
from anchorwatch_app.reports.document import Document
from anchorwatch_app.reports.markdown import as_markdown
from anchorwatch_app.views.document import Bullets, Paragraph, Table, Verbatim
from anchorwatch_app.views.text import Code
from support.mornings import HOSTILE, cli
from support.receiver import receiver

HOSTILE_PATH = "<img src=x onerror=alert(1)>`*|.py"
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
OUR_TAGS = {"h1", "h2", "h3", "p", "ul", "li", "strong", "code", "pre", "table", "thead", "tbody", "tr", "th", "td"}
PAGE_TAGS = {"html", "head", "meta", "title", "style", "body", "header", "nav", "a", "main", "section", "article"}


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.prose, self._in_code = [], "", "", False
        self.feed(html)

    def handle_starttag(self, tag, _):
        self.tags.append(tag)
        self._in_code = tag == "code"

    def handle_endtag(self, _):
        self._in_code = False

    def handle_data(self, data):
        self.text += data
        self.prose += " " if self._in_code else data


@pytest.fixture
def eventful(store, night, workspace):
    Plan(store, str(workspace)).add("Document the grammar")
    session = night(mortal=True).prompt("Port the parser to Rust.").write("lexer.py")
    session.round("The lexer is ported.", evidence=("lexer.py defines a",), checks=(CheckResult("make", "passed"),))
    failed = (CheckResult("pytest -q", "failed", 1, "FAILED test_parser"),)
    session.round("The parser is ported.", checks=failed, missing=("error recovery",)).drift("lexer.py", "a = 2\n")
    begin_epoch(session.log, "So far.", trigger="pressure")
    adopt(session.write("parser.py").crash().log)
    return session


@pytest.fixture
def hostile(night):
    session = night().prompt(HOSTILE).write(HOSTILE_PATH, HOSTILE).round(HOSTILE, evidence=(HOSTILE,))
    session.round(HOSTILE, checks=(CheckResult(HOSTILE, "failed", 1, f"{HOSTILE}\n```\n# Heading"),))
    return session.drift(HOSTILE_PATH, f"````\n{HOSTILE}\n")


def sections(markdown):
    _, *parts = re.split(r"^## (.*)\n", markdown, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def test_the_report_tells_the_whole_story(eventful):
    report = cli("report", "one").out
    told = sections(report)
    assert "LOOSE ENDS" in report
    assert "Port the parser to Rust." in told["Request"]
    assert "lexer.py defines a" in told["Verified"]
    assert "parser is ported" not in told["Verified"]
    assert "FAILED test_parser" in told["Rejected claims"]
    assert all(text in told["What is left"] for text in ("Document the grammar", "error recovery", "`parser.py`"))
    assert "-a = 1\n+a = 2" in told["Divergences"]
    assert "pressure" in told["Epochs"]
    assert "`crashed`" in told["Crashes and recovery"]
    assert "`adopted`" in told["Crashes and recovery"]


def test_a_round_without_checks_says_so_and_nothing_is_green_unverified(night):
    session = night().prompt()
    assert "no claim has been verified" in cli("report", "one").out
    session.round()
    assert "no tests run" in cli("report", "one").out


def test_diffs_can_be_left_out_and_secrets_always_are(night):
    token = "ghp_" + "a1" * 15
    night().write(".env", "PIN=4711\n").drift(".env", "PIN=4712\n").drift("a.py", f"key = '{token}'\nb = 2\n")
    report = cli("report", "one").out
    assert "+b = 2" in report
    assert token not in report
    assert "PIN=" not in report
    assert "+b = 2" not in cli("report", "one", "--no-diffs").out


def test_a_long_report_counts_what_it_leaves_out_and_keeps_the_unseen(night):
    session = night().drift("first.py")
    for number in range(26):
        session.drift(text=f"a = {number}\n")
    session.log.acknowledge(range(2, 28))
    report = cli("report", "one").out
    assert "Left out: 2 divergences" in report
    assert "first.py" in report
    assert cli("report", "one", "--full").out.count("### DIVERGED") == 27


def test_hostile_text_stays_text_in_markdown(hostile):
    rendered = Parsed(MARKDOWN.render(cli("report", "one").out))
    assert set(rendered.tags) <= OUR_TAGS
    assert rendered.tags.count("h1") == 1
    assert rendered.text.count(HOSTILE.replace("\x1b[31m", "")) >= 5
    assert not re.search(r"@someone|#12|www\.|http:|:smile:", rendered.prose)


@given(
    st.lists(st.sampled_from([*"`*_[]()<>&|~#\\!-+=.1a@$: \n", "```", "<b>", "&lt;", "1."]), min_size=1).map("".join)
)
def test_no_text_becomes_markup(text):
    def rendered(each):
        blocks = [Paragraph(each), Bullets("", [(each, Code(each), each)]), Table(["h"], [[each]]), Verbatim(each)]
        return Parsed(MARKDOWN.render(as_markdown(Document("t", "", blocks, []))))

    text = text if text.strip() else "a"
    found = rendered(text)
    assert [tag for tag in found.tags if tag != "code"] == [tag for tag in rendered("a").tags if tag != "code"]
    assert found.text.split("\n")[1] == " ".join(text.split())


def test_in_a_real_browser_the_page_loads_nothing_and_hostile_text_stays_text(hostile, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if browser is None:
        pytest.skip("needs chromium on PATH")
    assert cli("report", "one", "-o", tmp_path / "report.html").code == 0
    page = (tmp_path / "report.html").read_bytes()

    def visit(content):
        flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
        flags += " --disable-component-update --disable-sync --no-proxy-server --dump-dom"
        flags += " --no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
        with receiver(content) as server:
            only_ours = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
            command = [browser, *flags.split(), only_ours, f"--user-data-dir={tmp_path / 'profile'}"]
            done = subprocess.run([*command, f"http://{server.address}/"], capture_output=True, check=True)
        return done.stdout.decode(), {path for path, _ in server.requests} - {"/favicon.ico"}

    # Without its policy too, so that the escaping is what is tested.
    unguarded = re.sub(rb"<meta http-equiv.*?>", b"", page)
    for content in (page, unguarded):
        dom, requested = visit(content)
        assert requested == {"/"}
        assert set(Parsed(dom).tags) <= OUR_TAGS | PAGE_TAGS | {"span", "figure", "figcaption", "div"}
        assert "<title>Session report: project</title>" in dom
        assert Parsed(dom).text.count("<script>document.title='owned'</script>") >= 5
    assert not re.search(rb"url\(|@import|href=\"[^#]", page)
    assert "/img" in visit(unguarded + b"<img src=/img>")[1]  # The rig would have seen a request.


def test_check_passes_only_with_no_loose_end(store, night, workspace):
    def problems():
        ran = cli("check", "one", "--json")
        assert ran.code == (0 if ran.json["ok"] else 1)
        return {each["kind"]: each["items"] for each in ran.json["problems"]}

    session = night().prompt()
    assert problems() == {}
    session.write("a.py")
    assert problems() == {"unverified-changes": ["a.py"]}
    session.round(verdict="incomplete")
    assert problems() == {"unverified-changes": ["a.py"]}
    session.round()
    assert problems() == {}
    anchor = session.begin()
    assert problems() == {"open-anchors": [2]}
    session.finish(anchor).drift("a.py")
    assert problems() == {"divergences": [3]}
    session.log.acknowledge()
    item = Plan(store, str(workspace)).add("Write the docs")
    assert problems() == {"open-items": ["[1] Write the docs"]}
    assert "FAIL  1 open plan item\n      [1] Write the docs" in cli("check", "one").out
    session.round(item=item.id, item_text=item.text)
    assert cli("check", "one").code == 0


def test_check_counts_the_sessions_that_this_one_continues(store, night, workspace):
    night("old").drift().end()
    store.create(SessionInfo("new", "generic", str(workspace), 1, earlier=("old",)))
    assert "1 unacknowledged divergence in the earlier session old" in cli("check", "new").out


def test_check_exits_2_when_it_cannot_tell(store, night, workspace):
    assert cli("check", "nobody").code == 2
    night()
    Plan(store, str(workspace)).path.write_text("{")
    ran = cli("check", "one")
    assert ran.code == 2
    assert "plan.json" in ran.err
