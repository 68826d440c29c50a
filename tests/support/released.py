"""What is asked of a released store, both when it is frozen and when a later release opens it."""

import json
import os
import subprocess
import sys

from anchorwatch import Store
from anchorwatch.history.review.notes import read_notes
from anchorwatch.session.run.nights import load_night
from anchorwatch.store.contents import content_hash

SESSIONS = ("finished", "adopted", "successor", "crashed", "talked", "imported")
LARGE = b"A line of a long log.\n" * 20_000


def anchorwatch(home, *arguments):
    command = [sys.executable, "-Im", "anchorwatch_app", *arguments]
    environment = {**os.environ, "ANCHORWATCH_HOME": str(home)}
    done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def answers(home):
    """Only what the store alone decides: nothing here depends on the time or on the workspace's files."""
    found = {}
    for session in filter(Store(home).find, SESSIONS):
        log = Store(home).session(session)
        summary = log.summary()
        anchors = [log.timeline.anchor(number) for number in range(1, summary.last_anchor + 1)]
        hashes = {state.hash for anchor in anchors for each in anchor.changes for state in (each.before, each.after)}
        posts = [anchor.post for anchor in anchors]
        found[session] = {
            "log": json.loads(anchorwatch(home, "log", session, "--json")),
            "rounds": json.loads(anchorwatch(home, "ledger", session, "--json"))["rounds"],
            "epochs": json.loads(anchorwatch(home, "epochs", session, "--json")),
            "events": [[event.kind, event.text] for event in log.timeline.events()],
            "contents": {digest: content.hex() for digest in sorted(hashes) if (content := log.contents.get(digest))},
            "counts": {"damaged": summary.damaged, "unacknowledged": summary.unacknowledged},
            "spent": [summary.spent.tokens, summary.spent.cost],
            "earlier": list(log.info.earlier),
            "commits": [each.subject for post in posts if post and post.git for each in post.git.commits],
            "comments": [each.text for each in read_notes(log).comments],
        }
    found["handoff"] = anchorwatch(home, "epochs", "finished", "--handoff", "2")
    found["turns"] = (night := load_night(Store(home), "night")) and night.turns
    found["large"] = log.contents.get(content_hash(LARGE)) == LARGE
    return found
