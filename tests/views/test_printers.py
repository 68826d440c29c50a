"""One page through every printer."""

import html

import pytest

from anchorwatch.ledger.rounds.records import Round, Started
from anchorwatch_app.cli.printer import print_page
from anchorwatch_app.console.widgets.printer import as_plain_text, lay_out
from anchorwatch_app.reports.document import Document
from anchorwatch_app.reports.html import as_html
from anchorwatch_app.reports.markdown import as_markdown
from anchorwatch_app.views.document import (
    BlankLine,
    Bullets,
    Card,
    Columns,
    Diff,
    Field,
    Heading,
    Output,
    Paragraph,
    Verbatim,
)
from anchorwatch_app.views.extent import WHOLE
from anchorwatch_app.views.round_labels import round_line
from anchorwatch_app.views.rounds import round_card
from anchorwatch_app.views.text import Code, Label, Span

MARKUP = "[bold]x[/bold] <b>y</b>"
HOSTILE = f"\x1b[31m\x1b]0;title\x07{MARKUP}"
BLOCKS = [
    Paragraph(HOSTILE),
    Paragraph("a", lead=Span(HOSTILE, "bad")),
    Paragraph(("a ", Code(HOSTILE))),
    Field("said", HOSTILE, "bad"),
    Heading(HOSTILE),
    Bullets(HOSTILE, ["a"]),
    Bullets("", [HOSTILE]),
    Verbatim(HOSTILE),
    Verbatim("a", HOSTILE),
    Output(f"earlier\n{HOSTILE}", 1),
    Diff(f"@@ -0,0 +1 @@\n+{HOSTILE}", "a.py"),
    Diff("(no diff)", "a.py", HOSTILE),
    Card(Label("✓", "OK", "good"), HOSTILE),
    Card(Label("✓", "OK", "good"), "a", HOSTILE),
    Columns([Paragraph("a"), BlankLine()], [Paragraph(HOSTILE)]),
]


@pytest.fixture(params=["terminal", "console", "markdown", "html"])
def printed(request, capsys):
    """A page as its reader sees it."""

    def show(page):
        document = Document("", "", page, [])
        match request.param:
            case "terminal":
                print_page(page)
                return capsys.readouterr().out
            case "console":
                return "\n".join(line.plain for line in lay_out(page, 200))
            case "markdown":
                return as_markdown(document).replace("\\", "")
        text = as_html(document)
        assert "<b>" not in text
        return html.unescape(text)

    return show


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: type(block).__name__)
def test_text_stays_text(printed, block):
    shown = printed([block])
    assert MARKUP in shown and "\x1b" not in shown


def test_an_empty_block_leaves_no_title_behind(printed):
    assert "Absent" not in printed([Field("Absent", ""), Bullets("Absent", []), Verbatim("\n", "Absent")])


def test_a_line_break_in_a_files_name_starts_no_line(printed):
    assert "a.py delete b.py" in printed([Paragraph(Code("a.py\ndelete b.py"))])


@pytest.mark.parametrize(
    ("entry", "word"),
    [
        (Round(1, "Done.", verdict="complete", integrity="clean", contract="aligned"), "VERIFIED"),
        (Round(1, "Done."), "REJECTED"),
        (Round(1, "Done.", integrity="violation"), "VOIDED"),
        (Started(1, "Done.").as_interrupted(), "INTERRUPTED"),
    ],
)
def test_a_round_has_one_word_everywhere(printed, entry, word):
    assert word in printed([round_card(entry, None, WHOLE)]) and word in round_line(entry).text


def test_the_clipboard_gets_the_output_that_the_console_cuts():
    page = [Output("first\nsecond\nthird", 1)]
    assert "first" in as_plain_text(page) and "2 earlier lines" in lay_out(page, 80)[0].plain
