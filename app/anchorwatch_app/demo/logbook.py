"""The small program that the agent builds, and what it is asked for."""

REQUEST = "Build a logbook for voyage.csv: the distance of each leg, and the total. See README.md."
TOTAL_ITEM = "Total a voyage, and name the line of a bad row"
COMMAND_ITEM = "Print the legs and the total from the command line"
LAST_LINE = "Total: 88.2 nm"

IDEAS = "Show the tide at each stop.\nWarn when a leg is over 60 miles.\n"
ELIDED_VOYAGE = "from itertools import pairwise\n\n# ... rest of the file unchanged ...\n"

SEED = {
    ".gitignore": "__pycache__/\n",
    "README.md": """\
# logbook

`python logbook.py voyage.csv` prints each leg of a voyage and the total, in nautical miles.
A row is a place, its latitude and its longitude. A bad row is refused by its line number.
""",
    "voyage.csv": """\
Falmouth,50.153,-5.066
Lizard Point,49.959,-5.206
St Mary's,49.914,-6.315
Penzance,50.119,-5.537
""",
}

IN_KILOMETRES, IN_MILES = "EARTH_RADIUS = 6371.0", "EARTH_RADIUS = 3440.065"
GEO = f'''\
from math import asin, cos, radians, sin, sqrt

{IN_KILOMETRES}


def distance(start, end):
    """Nautical miles along a great circle."""
    lat1, lon1, lat2, lon2 = map(radians, (*start, *end))
    north = sin((lat2 - lat1) / 2) ** 2
    east = cos(lat1) * cos(lat2) * sin((lon2 - lon1) / 2) ** 2
    return 2 * EARTH_RADIUS * asin(sqrt(north + east))
'''

TEST_GEO = """\
import unittest

from geo import distance


class Distance(unittest.TestCase):
    def test_a_degree_of_latitude_is_sixty_miles(self):
        self.assertEqual(round(distance((50, -5), (51, -5))), 60)
"""

SKIPS_BAD_ROWS, REFUSES_BAD_ROWS = "continue", 'raise ValueError(f"line {number} is not a fix") from None'
VOYAGE = f"""\
from itertools import pairwise

from geo import distance


def legs(lines):
    fixes = []
    for number, line in enumerate(lines, 1):
        try:
            place, lat, lon = line.split(",")
            fixes.append((place, (float(lat), float(lon))))
        except ValueError:
            {SKIPS_BAD_ROWS}
    return [(a[0], b[0], distance(a[1], b[1])) for a, b in pairwise(fixes)]


def total(lines):
    return sum(miles for _, _, miles in legs(lines))
"""

TEST_VOYAGE = """\
import unittest

from voyage import total


class Total(unittest.TestCase):
    def test_there_and_back(self):
        self.assertEqual(round(total(["A,50,-5", "B,51,-5", "A,50,-5"])), 120)
"""

COMMAND = """\
import sys
from pathlib import Path

from voyage import legs, total

lines = Path(sys.argv[1]).read_text().splitlines()
for start, end, miles in legs(lines):
    print(f"{start:>14} to {end:<14}{miles:6.1f} nm")
print(f"Total: {total(lines):.1f} nm")
"""
