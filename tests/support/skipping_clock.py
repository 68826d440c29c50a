"""`anchorwatch`, with a clock that jumps over each wait of a run. It prints how far it jumped."""

import sys

from anchorwatch_app.cli import main
from anchorwatch_plugin.night import allowance, runner

COMMAND = (sys.executable, "-P", __file__)


class SkippingClock(allowance.Clock):
    skipped_ms = 0

    def now(self):
        return super().now() + self.skipped_ms

    def sleep(self, seconds, unless):
        self.skipped_ms += round(seconds * 1000)
        print(f"skipped {seconds}", file=sys.stderr)


def seconds_skipped(stderr):
    return sum(float(line.split()[1]) for line in stderr.splitlines() if line.startswith("skipped "))


if __name__ == "__main__":
    runner.Clock = SkippingClock
    main()
