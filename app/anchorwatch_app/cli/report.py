"""`anchorwatch report`."""

import dataclasses
import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from anchorwatch.session.run.nights import night_of
from anchorwatch.store.sessions import Store
from anchorwatch_app.cli.flags import Session, Switch
from anchorwatch_app.cli.output import say
from anchorwatch_app.reports.composing import compose
from anchorwatch_app.reports.delivery import compose_delivery
from anchorwatch_app.reports.html import as_html
from anchorwatch_app.reports.markdown import as_markdown
from anchorwatch_app.views.extent import REPORT, WHOLE


def report(
    session: Session = "",
    /,
    *,
    format: Literal["markdown", "html"] | None = None,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    diffs: bool = True,
    full: Switch = False,
) -> None:
    """Write a session up: the request, what was verified and on what evidence, what went wrong, and what is left.

    For a run, the Markdown is a pull request's body, unless --full is given.

    Parameters
    ----------
    format
        Markdown for a pull request, or one self-contained page. Default: html for an --output that ends in .html.
    output
        Write to this file instead of standard output.
    diffs
        Show each divergence's diffs, which quote the files.
    full
        Leave nothing out, however long the session.
    """
    extent = WHOLE if full else REPORT
    log = Store().session(session)
    is_page = format == "html" if format else bool(output and output.suffix.lower() in (".html", ".htm"))
    if not (is_page or full) and (night := night_of(log)):
        document = compose_delivery(log.store, night, extent)
    else:
        document = compose(log, extent if diffs else dataclasses.replace(extent, max_diffs=0))
    content = (as_html if is_page else as_markdown)(document).encode()
    if output:
        output.write_bytes(content)
        say(f"Wrote {output}", stderr=True)
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
