import pytest

from anchorwatch.anchors.losses.elisions import elision

BEFORE = "".join(f"line_{number} = {number}\n" for number in range(40)).encode()
PLACEHOLDERS = [
    "# ... rest of the file unchanged ...",
    "// ... existing code ...",
    "[... 291 lines truncated ...]",
    "pass  # other methods omitted",
    "其余代码保持不变",
    "# 其余代码保持不变",
    "// 以下省略",
    "...原有代码...",
    "/* 其餘程式碼維持不變 */",
    "<!-- 此处省略 200 行 -->",
    "pass  # 其他方法同上",
    "# ... 其他路由 ...",
    "残りのコードは変更なし",
    "// ...既存のコード...",
    "（中略）",
    "# 他のメソッドはそのまま",
]
ORDINARY = [
    "# Long output is truncated by the caller.",
    "message = 'rest of the file unchanged'",
    "# 如果没有匹配，其余内容保持不变",
    "# 其他字段保持不变",
    "# 省略参数时使用默认值",
    "# 兼容原有代码",
    "# 其他",
    '    "以下省略",',
    'print("其余代码保持不变")',
    "// 引数を省略した場合は既定値を使う",
    "// 既存のコードとの互換性のため",
    "# 変更なしの場合は何もしない",
    "# その他の処理",
]


def rewritten(line):
    return f"line_0 = 0\n{line}\n".encode()


@pytest.mark.parametrize("line", PLACEHOLDERS)
def test_a_placeholder_for_lost_content_is_found(line):
    assert elision(BEFORE, rewritten(f"    {line}")) == line


@pytest.mark.parametrize("line", ORDINARY)
def test_an_ordinary_line_is_not_one(line):
    assert elision(BEFORE, rewritten(line)) is None


def test_it_must_be_new_and_stand_where_content_went():
    line = "# 以下省略\n".encode()
    assert elision(BEFORE, BEFORE + line) is None
    assert elision(BEFORE + line, line) is None
    assert elision(BEFORE, b"\0\n" + line) is None


def test_prose_must_have_lost_half():
    after = b"".join(BEFORE.splitlines(keepends=True)[:30]) + "（中略）\n".encode()
    assert elision(BEFORE, after) == "（中略）"
    assert elision(BEFORE, after, is_prose=True) is None
