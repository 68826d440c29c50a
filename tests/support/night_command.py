"""`anchorwatch`, with a clock that jumps over each wait of a run, and with a scripted host as `--host scripted`."""

import fcntl
import os
import sys
from pathlib import Path

COMMAND = (sys.executable, "-P", __file__)


def seconds_skipped(stderr):
    return sum(float(line.split()[1]) for line in stderr.splitlines() if line.startswith("skipped "))


def be_the_host(script, session, prompt):
    """It leaves a mark if another host is at work in its folder, and keeps what it was told."""
    from anchorwatch_app.demo.night_host import take_turn

    with open(script.with_name("prompts"), "a") as prompts:
        print(prompt, end="\0", file=prompts, flush=True)
    with open(script.with_name(f"in-{Path.cwd().name}"), "w") as presence:
        try:
            fcntl.flock(presence, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            script.with_name("two-hosts").touch()
        own = script_for(script, prompt.partition("\n")[0])
        take_turn(own if own.exists() else script, session, prompt)


def script_for(script, item):
    """An item whose text starts with that word has steps of its own."""
    return script.with_name(f"script-{item.split()[0].strip('/.')}.json")


def be_the_command():
    from anchorwatch.session.run import continuing, runner, turns
    from anchorwatch_app.cli import main
    from anchorwatch_app.demo.night import SkippingClock
    from anchorwatch_app.demo.night_host import ScriptedHost
    from anchorwatch_plugin.hosts import registry

    if not os.environ.get("NIGHT_REAL_CLOCK"):
        runner.Clock = lambda: SkippingClock(lambda seconds: print(f"skipped {seconds}", file=sys.stderr))
    continuing._PROGRAM = COMMAND
    if script := os.environ.get("NIGHT_SCRIPT"):
        registry.all_hosts = lambda: {"scripted": ScriptedHost(Path(script), (*COMMAND, "as-host"))}
        turns._SECONDS_TO_CLOSE = 0  # This host does its own recording, so nothing comes after it has gone.
    main()


if __name__ == "__main__":
    be_the_host(Path(sys.argv[2]), *sys.argv[3:]) if sys.argv[1] == "as-host" else be_the_command()
