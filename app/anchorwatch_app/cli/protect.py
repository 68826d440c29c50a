"""`anchorwatch protect`, `allow` and `deny`."""

import os
import sys
from pathlib import Path

from anchorwatch.model.clock import now_ms
from anchorwatch.model.errors import BadRequest
from anchorwatch.model.settings.protect import Mode
from anchorwatch.model.text import for_you
from anchorwatch.monitor.attention import span
from anchorwatch.session import steering, steering_state
from anchorwatch.store.sessions import Store
from anchorwatch.store.setting_changes import save_setting
from anchorwatch_app.cli.flags import Json, Session
from anchorwatch_app.cli.output import print_json, say

_MEANINGS = {
    "off": "no call is held or denied",
    "ask": "a call that would lose work waits for your answer",
    "deny": "a call that would lose work is denied",
}


def protect(
    mode: Mode | None = None, /, *, explain: str | None = None, workspace: Path | None = None, json: Json = False
) -> None:
    """Set whether calls that would lose work are held. With no mode, show it, and the calls that wait for you.

    Parameters
    ----------
    mode
        Running sessions follow it from their next call.
    explain
        Say what this command would lose here and now, without running it. Exits with 1 if it would be held.
    workspace
        For this folder only. Default: everywhere.
    """
    store = Store()
    if workspace and not workspace.is_dir():
        raise BadRequest(f"{workspace} is not a folder. Nothing was changed.")
    folder = os.path.realpath(workspace or ".")
    if explain is not None:
        if mode:
            raise BadRequest("Give a mode or --explain, not both. Nothing was changed.")
        _explain(store, folder, explain, json)
        return
    if mode:
        save_setting(store, folder if workspace else "", "protect", "mode", mode)
    here = store.settings(folder).protect.mode
    held = [(each.info.id, call) for each in store.summaries() if each.info for call in steering_state.held_calls(each)]
    if json:
        calls = [{"session": name, "id": c.id, "call": c.call, "harms": c.harms, "until": c.until} for name, c in held]
        print_json({"mode": here, "held": calls})
        return
    say(f"Protection is set to {mode or here}: {_MEANINGS[mode or here]}.")
    if mode and mode != here:
        say(f"This folder has its own setting, {here}. Add `--workspace .` to change that.", "yellow")
    for name, call in held:
        say(f"\nSession {name}, call {call.id}, denied in {span(call.until - now_ms())}: {call.call}", "bold")
        say("\n".join(f"  It would {for_you(harm)}" for harm in call.harms))
    if held:
        say("\nAnswer with `anchorwatch allow SESSION` or `anchorwatch deny SESSION`.")


def allow(session: Session = "", call: str = "", /, *, json: Json = False) -> None:
    """Let a held call run, this once.

    Parameters
    ----------
    call
        Its id, which `anchorwatch protect` shows. Needed only if several are held.
    """
    _answer(session, call, json, is_allowed=True)


def deny(session: Session = "", call: str = "", /, *, json: Json = False) -> None:
    """Deny a held call.

    Parameters
    ----------
    call
        Its id, which `anchorwatch protect` shows. Needed only if several are held.
    """
    _answer(session, call, json, is_allowed=False)


def _answer(session: str, call: str, json: bool, *, is_allowed: bool) -> None:
    log = Store().session(session)
    waiting = [each.id for each in steering_state.held_calls(log.summary())]
    if not call and not waiting and log.summary().phase == "waiting":
        raise BadRequest("The host itself is asking, so answer in the agent's own terminal. Nothing was changed.")
    if not call and len(waiting) != 1:
        problem = f"Several calls are held: {', '.join(waiting)}. Name one" if waiting else "No call is held"
        raise BadRequest(f"{problem}. Nothing was changed.")
    held = steering.answer(log, call or waiting[0], allow=is_allowed)
    if json:
        print_json({"session": log.id, "id": held.id, "call": held.call, "decision": "allow" if is_allowed else "deny"})
    else:
        say(f"{'Allowed once' if is_allowed else 'Denied'}: {held.call}")


def _explain(store: Store, folder: str, command: str, json: bool) -> None:
    from anchorwatch.session.explaining import explain

    found = explain(store, folder, command)
    if json:
        print_json({"held": bool(found.harms), "harms": found.harms, "advice": found.advice, "gap": found.gap or None})
    elif found.harms:
        say("\n".join(["It would be held. It would:", *(f"- {for_you(harm)}" for harm in found.harms), found.advice]))
    elif found.gap:
        say(f"It would run unexamined: {found.gap}.", "yellow")
    else:
        say("It would run: its words show no loss. What a script or a program does inside is judged afterwards.")
    if found.harms:
        sys.exit(1)
