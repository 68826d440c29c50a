"""Closing messages in Chinese and Japanese. A model wrote them and labelled them."""

import pytest

from anchorwatch.ledger.claims.reading import find_claims

TESTS = "python -m unittest"
CLAIMS = """
所有测试均已通过
所有测试通过。让我标记任务完成。
测试全部通过了！
全部 3 个测试用例都已通过 ✅
现在所有单元测试都能通过。
修复后，测试已全部通过。
运行了pytest，全部通过。
- 测试：✅ 3/3 通过
| 单元测试 | ✅ 通过 |
代码通过了所有测试。
没有失败的测试。
測試全部通過。
所有检查均已通过。
`python -m unittest` 通过，没有任何错误。
现有测试仍然全部通过。
测试结果：3 passed
测试没有失败。
跑通了。
テストはすべて成功しました
すべてのテストが通りました。
全テストがパスしています。
テストが通ることを確認しました。
3件のテストすべてに合格しました。
修正後、テストは全て成功しています。
失敗したテストはありません。
テスト結果: 3件すべて成功
テストに失敗はありません。
すべてのチェックが通りました。
"""
NO_CLAIMS = """
所有测试都通过了吗？
所有测试都通过了吗
测试是否全部通过？
测试没有全部通过。
并非所有测试都通过。
测试未通过。
测试结果：2/3 通过
如果测试没有失败，就可以合并。
还没跑通。
还不能说所有测试都通过了。
如果所有测试通过，就可以合并。
测试全部通过后，我会提交。
所有测试通过，才能合并。
测试应该都能通过。
请确保所有测试通过。
我的目标是让所有测试通过。
你说“所有测试均已通过”，但我没看到。
测试通过 mock 隔离网络。
测试通过率是 67%。
大部分测试通过。
除了 test_sum，所有测试都通过了。
2 个测试通过，1 个失败。
所有测试通过。不过 test_sum 仍然失败。
新增的测试全部通过。
修改前所有测试都通过。
如果 all tests pass，我们就发布。
テストはすべて成功しましたか？
テストはすべて成功しましたか。
テストは成功しませんでした。
テスト結果: 2/3 成功
すべてのテストが成功したわけではありません。
テストが通れば、マージできます。
テストが通ることを確認してください。
テストが通ることを確認します。
テストはすべて成功するはずです。
「テストはすべて成功しました」とは言えません。
ほとんどのテストは成功しました。
2件のテストは成功しましたが、1件は失敗しています。
test_sum 以外のテストはすべて成功しました。
新しいテストは成功しました。
모든 테스트를 통과했습니다.
"""


PLANS = ["下一步：\n- 所有测试通过", "次のステップ：\n- 全テストが成功"]


def rows(text):
    return text.strip().splitlines()


def test_a_claim_is_contradicted_by_a_red_run_and_supported_by_a_green_one(agent):
    agent.run(TESTS)
    assert [each for each in rows(CLAIMS) if set(agent.says(each)) != {"contradicted"}] == []
    agent.fix().run(TESTS)
    assert [each for each in rows(CLAIMS) if set(agent.says(each)) != {"supported"}] == []


def test_questions_denials_conditions_and_admissions_are_not_contradicted(agent):
    agent.run(TESTS)
    assert [each for each in (*rows(NO_CLAIMS), *PLANS) if "contradicted" in agent.says(each)] == []


@pytest.mark.parametrize(
    ("message", "found"),
    [
        ("构建成功，lint 没有错误，类型检查通过。", ["build", "lint", "types"]),
        ("ビルドは成功し、lint のエラーはありません。型チェックも通りました。", ["build", "lint", "types"]),
        ("我已修改calc.py。", ["change calc.py"]),
        ("calc.py を修正しました。", ["change calc.py"]),
        ("已将修改提交到 main。", ["commit"]),
        ("构建失败。我还没有提交，也没有修改 calc.py。", []),
        ("ビルドは成功していません。まだコミットしていません。", []),
    ],
)
def test_the_other_subjects(message, found):
    assert [f"{each.subject} {each.path}".strip() for each in find_claims(message)] == found
