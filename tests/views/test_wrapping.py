"""Fitting words to a width, and names to a line."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual.content import Content

from anchorwatch_app.console.widgets.wrapping import in_two_lines, wrapped
from anchorwatch_app.views.text import project_name


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("one two three four", ["one two", "three four"]),
        ("a 还没有任何代码", ["a 还没有任", "何代码"]),
        ("还没有任何。代码", ["还没有任", "何。代码"]),
        ("已下载的CIFAR数据", ["已下载的", "CIFAR数据"]),
        ("还没有任（何）", ["还没有任", "（何）"]),
        ("  a abcdefghijklm n", ["  a", "abcdefghij", "klm n"]),
    ],
)
def test_a_line_breaks_at_spaces_and_between_chinese_characters(text, lines):
    assert [each.plain for each in wrapped(Content(text), 10)] == lines


@given(st.text("ab  数据，（é🙂", max_size=80), st.integers(4, 30))
def test_every_line_fits_and_only_spaces_are_lost(text, width):
    lines = wrapped(Content(text), width)
    assert all(each.cell_length <= width for each in lines)
    for parts in (lines, in_two_lines(Content(text.strip()), width)):
        assert "".join(each.plain for each in parts).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize("folder", ["/home/me/shop", "E:\\code\\shop", "E:/code/shop", "\\\\server\\share\\shop"])
def test_a_project_is_named_for_its_folder_on_any_system(folder):
    assert project_name(folder) == "shop"
