"""`anchorwatch land`"""

import os
import shlex
from pathlib import Path

from anchorwatch.model.errors import BadRequest
from anchorwatch.monitor.attention.marks import Marks
from anchorwatch.session.run import discarding, nights
from anchorwatch.session.run.continuing import carry_on
from anchorwatch.session.run.landing import Landed, Landing, latest_night, require_at_rest
from anchorwatch.session.run.nights import Night
from anchorwatch.session.run.outcome import leading_session
from anchorwatch.store.sessions import Store
from anchorwatch_app.cli.flags import Json, Session, Switch, Yes
from anchorwatch_app.cli.output import confirm, print_json, say
from anchorwatch_app.cli.printer import print_page
from anchorwatch_app.views.landing import discard_preview, discarded_page, landed_page, landing_preview


def land(session: Session = "", /, *, discard: Switch = False, json: Json = False, yes: Yes = False) -> int:
    """Merge a run's verified commits into your branch, if the checks pass on the merged tree.

    With no session, it takes this project's latest run. It never touches unsaved work, and never pushes. Exits 1 if
    the commits are not landed.

    Parameters
    ----------
    discard
        Remove the run's worktree instead.
    """
    store = Store()
    landing = Landing(store, _night_named(store, session))
    night, name = landing.night, leading_session(landing.night) or landing.night.id
    facts = _discard(store, night, yes, json) if discard else _land(store, landing, name, yes, json)
    if json:
        print_json({"session": name, "branch": night.branch, "into": landing.into.branch or None} | facts)
    return int(facts["outcome"] not in ("landed", "nothing-to-land", "discarded"))


def _night_named(store: Store, name: str) -> Night:
    folder = "." if name in ("", "last") else name
    if os.path.isdir(folder) and not store.find(name):
        return latest_night(store, os.path.realpath(folder))
    if night := nights.load_night(store, name) or nights.night_of(store.session(name)):
        return night
    raise BadRequest(f"Session {name} was not started by `anchorwatch run`, so it has no branch to land.")


def _land(store: Store, landing: Landing, name: str, yes: bool, json: bool) -> dict[str, object]:
    night = landing.night
    landing.require_landable()
    if not landing.commits:
        say(f"{landing.into.branch or 'HEAD'} has all that is verified of {night.branch}.", stderr=json)
        landing.note_landed()
        return {"outcome": "nothing-to-land"}
    print_page(landing_preview(landing), stderr=json)
    if not confirm("Land it?", yes):
        say("Nothing was changed.", stderr=json)
        return {"outcome": "declined"}
    landed = landing.land(lambda text: say(text, stderr=json))
    print_page(landed_page(landing, landed), stderr=json)
    facts = {"outcome": landed.outcome, "commit": landed.commit or None, "conflicts": landed.conflicts}
    if landed.outcome != "landed":
        return {**facts, "sentBack": landed.needs_the_agent and _send_back(store, landing, landed, name, yes, json)}
    if discarding.is_all_landed(night) and not any(map(_holds_us, folders := discarding.folders_of(night))):
        print_page(discarded_page(folders, discarding.discard(store, night)), stderr=json)
    else:
        say(f"The worktree stays. To remove it: anchorwatch land {shlex.quote(name)} --discard", stderr=json)
    return dict(facts)


def _send_back(store: Store, landing: Landing, failed: Landed, name: str, yes: bool, json: bool) -> bool:
    try:
        if not confirm("Your branch is unchanged. Have the agent merge the two, in the background?", yes):
            return False
    except BadRequest:  # No answer is no.
        return False
    landing.send_back(failed)
    carry_on(store, landing.night)
    say(f"The agent is at work on the merge. Once it is verified: anchorwatch land {shlex.quote(name)}", stderr=json)
    return True


def _discard(store: Store, night: Night, yes: bool, json: bool) -> dict[str, object]:
    require_at_rest(night)
    if folders := discarding.folders_of(night):
        print_page(discard_preview(folders, discarding.would_destroy(night)), stderr=json)
        if not confirm("Remove?", yes):
            say("Nothing was changed.", stderr=json)
            return {"outcome": "declined"}
    branches = discarding.discard(store, night)
    Marks(store).clear(night.sessions)
    print_page(discarded_page(folders, branches), stderr=json)
    if not folders:
        say("The run has no worktree any more.", stderr=json)
    return {"outcome": "discarded", "removed": folders, "kept": branches}


def _holds_us(folder: str) -> bool:
    return Path.cwd().is_relative_to(folder)
