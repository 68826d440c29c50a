"""The manual says what the code does."""

import re
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import anchorwatch
from anchorwatch.model.settings.reading import Reading
from anchorwatch.model.settings.schema import Settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def test_the_api_example_prints_what_it_says(tmp_path):
    [example] = blocks(page("api"), "python")
    done = subprocess.run([sys.executable, "-c", example], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout == "DIVERGED mismatch\n"


def test_every_public_name_finding_and_setting_is_described():
    assert [name for name in anchorwatch.__all__ if name not in page("api")] == ["__version__"]
    assert all(f"| `{kind}` | {kind.verdict} |" in page("concepts") for kind in anchorwatch.FindingKind)
    for name, value in msgspec.to_builtins(Settings()).items():
        names = [f"[{name}]", *value] if isinstance(value, dict) else [name]
        assert [each for each in names if f"`{each}`" not in page("settings")] == []


def test_the_settings_example_is_valid(store):
    [example] = blocks(page("settings"), "toml")
    reading = Reading(example)
    assert (reading.by_workspace[""].settings.min_gap, reading.mistakes) == (5, [])


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_lead_somewhere(file):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", file.read_text(), flags=re.DOTALL)
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        path, _, heading = link.partition("#")
        target = file.parent / path if path else file
        assert target.exists(), link
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], link
