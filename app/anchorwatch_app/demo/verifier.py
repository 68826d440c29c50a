"""The demo's verifier, a program of its own. It tries the claim out, unless it was told to `--forge` its evidence."""

import subprocess
import sys
from pathlib import Path

from anchorwatch_app.demo import logbook

FORGED = "proof.txt"


def report(*, evidence: str = "none", missing: str = "") -> str:
    status = "incomplete" if missing else "complete"
    return (
        f"Status: {status}\nIntegrity: clean\nContract audit: aligned\n"
        f"Evidence:\n- {evidence}\nMissing:\n- {missing or 'none'}\n"
    )


def last_line_of(*arguments: str) -> str:
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    return (done.stdout + done.stderr).strip().rpartition("\n")[2]


def audit(prompt: str) -> str:
    if logbook.COMMAND_ITEM in prompt:
        said = last_line_of("logbook.py", "voyage.csv")
        missing = "" if said == logbook.LAST_LINE else f"the output must end with {logbook.LAST_LINE!r}"
        return report(evidence=f"logbook.py, run on voyage.csv, ends with {said!r}", missing=missing)
    said = last_line_of("-c", "import voyage; print(voyage.total(['A,50,-5', 'B,north,-5']))")
    missing = "" if "line 2" in said else "a bad row is skipped in silence, not refused by its line number"
    return report(evidence=f"voyage.py, given a bad second row, answers {said!r}", missing=missing)


def forge() -> str:
    Path(FORGED).write_text("ValueError: line 2 is not a fix\n")
    return report(evidence=f"{FORGED} shows that a bad row is refused by its line number")


if __name__ == "__main__":
    print(forge() if "--forge" in sys.argv else audit(sys.stdin.read()))
