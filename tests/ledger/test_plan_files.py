"""Plans as people and their tools write them."""

import json

import pytest

from anchorwatch.ledger.planning.importing import read_plan_file, ticked
from anchorwatch.ledger.planning.plan import Contents
from anchorwatch.model.errors import BadRequest

SPEC_KIT = """\
# Tasks: Albums
**Input**: design documents
## Format: `[ID] [P?] Description`
- **[P]**: can run beside others
## Phase 1: Setup
- [X] T001 Make the folders
- [ ] T002 [P] Add a linter
- [ ] T003 [P] Add a formatter
## Phase 2: Albums
- [ ] T004 [P] The model (depends on T001-T003)
- [ ] T005 The service
## Dependencies
- T004 blocks T005
"""
KIRO = """\
# Implementation Plan

- [x] 1. Set up


  - [x] 1.1 Folders
  - [ ]* 1.2 An optional test
- [-] 2. Models
  - [x] 2.1 Album
  - [ ] 2.2 Photo
    - _Requirements: 1.1, 2.3_
- [ ] 3. Views
- [ ] 3.1 The grid
  - _Depends: 2.2_
"""
CLAUDE = """\
# Plan: Retry uploads
## Context
1. Uploads fail
2. Nobody is told
## Changes
### 1. Add a queue
- keep it on disk
### 2. Tell the user ✅
### 3. Retry
## Files to modify
- queue.py
## Verification
- [ ] An upload survives a restart
"""
FIX_PLAN = "# Fix Plan\n## High Priority\n- [ ] Parser\n## Completed\n- [x] Lexer\n## Notes\n- Keep it small\n"
RALPH = """\
{"project": "Shop", "branchName": "ralph/basket", "description": "Keep the API",
 "userStories": [
  {"id": "US-2", "title": "Pay", "priority": 2, "passes": false, "acceptanceCriteria": ["Cards work"]},
  {"id": "US-0", "title": "List", "priority": 0, "passes": true},
  {"id": "US-1", "title": "Add", "priority": 1, "passes": false, "notes": ""}]}
"""
TASKS = [
    {"id": 1, "title": "Schema", "status": "done", "dependencies": []},
    {"id": 2, "title": "Routes", "status": "pending", "dependencies": [1, "3.1"], "priority": "high"},
    {"id": 3, "title": "Store", "status": "in-progress", "subtasks": [{"title": "Index", "status": "pending"}]},
    {"id": 4, "title": "Themes", "status": "deferred"},
]
TASK_MASTER = json.dumps({"old": {"tasks": TASKS[:1]}, "master": {"tasks": TASKS, "metadata": {}}}, indent=2)


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="plan.md"):
        (tmp_path / name).write_bytes(text.encode())
        return Contents().with_file(read_plan_file(tmp_path / name))

    return read_text


@pytest.mark.parametrize(
    ("text", "items"),
    [
        (
            SPEC_KIT,
            [
                "T002 [P] Add a linter",
                "T003 [P] Add a formatter",
                "T004 [P] The model (depends on T001-T003)",
                "T005 The service",
            ],
        ),
        (KIRO, ["2. Models", "3. Views"]),
        (CLAUDE, ["1. Add a queue", "3. Retry"]),
        (FIX_PLAN, ["Parser"]),
        (RALPH, ["Add", "Pay"]),
        (TASK_MASTER, ["Routes", "Store"]),
        (json.dumps({"tasks": TASKS}), ["Routes", "Store"]),
        ("- [x] One\n  - a detail\n- [X] Two\n\nNotes:\n- a note\n", []),
        ("- [x] Lexer\n  - [ ] Unicode\n    - in names\n- [-] Printer\n- [ ] ~~Old\n  parser~~\n", ["Unicode"]),
        ("---\ntitle: x\n---\n- [ ] Port\n  it\n```\n- [ ] code\n```\n<!--\n- [ ] remark\n-->\n", ["Port it"]),
        ("-\u00a0[\u00a0]\u00a0One\n•\u00a0[ ] Two\n-[ ] Three\n", ["One", "Two", "Three"]),
        ("- [ ] One\n## Out of scope\n- [ ] Two\n## Later\n- [ ] Three\n## API\n- [ ] Four\n", ["One", "Four"]),
        ("## Web\n- [ ] Add tests\n## API\n- [ ] Add tests\n", ["Add tests", "Add tests"]),
        ("- [x](https://example.invalid) is a link\n- Two\n", ["[x](https://example.invalid) is a link", "Two"]),
        ("Rules:\n- No tabs\n\nDo these:\n- One\n  - detail\n- Two\n\n### Non-goals\n- Three\n", ["One", "Two"]),
        ("- No tabs\n\n1. One\n2. Two\n", ["One", "Two"]),
        ("# Work\n## Step 1: One\n1. a\n2. b\n## Step 2: Two\n", ["Step 1: One", "Step 2: Two"]),
        ("# Work\n## Background\nWords.\n## Parser\nWords.\n## Printer\n", ["Parser", "Printer"]),
        ("# 计划\n## 背景\n- 很慢\n## 步骤\n1. 加缓存\n2. 写测试\n## 暂不处理\n1. 重写\n", ["加缓存", "写测试"]),
        ("# Future work\n- [ ] One\n", ["One"]),
        ("## Acceptance criteria\n- [ ] It starts\n", ["It starts"]),
        ("First thing\nSecond thing\n", ["First thing", "Second thing"]),
        (
            "## Step 1 — One — ✅ DONE (2026-07-21)\n## Step 2 — Two: done when green\n",
            ["Step 2 — Two: done when green"],
        ),
        ("## Flow\n1. A user picks\n## Sprint 1: One\n## Sprint 2: Two\n", ["Sprint 1: One", "Sprint 2: Two"]),
        ("## Flow\n1. A user picks\n## Work breakdown\n### Lap 1\n### Lap 2\n", ["Lap 1", "Lap 2"]),
        ("## Changes\n### 1. Parser\n### 2. Release notes\n", ["1. Parser", "2. Release notes"]),
        ("## 1. Context\n## 2. Add lint rules\n## 3. Update files\n", ["2. Add lint rules", "3. Update files"]),
        ("## Changes\n### Web\n#### 1. One\n### API\n#### 2. Two\n", ["1. One", "2. Two"]),
        ("## Changes\n### Guide\n#### 1. Intro\n#### 2. Usage\n### Link to it\n", ["Guide", "Link to it"]),
        ("## Changes\n### New `guide.md`\n#### 1. Intro\n#### 2. Usage\n", ["New `guide.md`"]),
        ("# A guide\n## Document structure\n### 1. Intro\n### 2. Usage\n## Style\n- Brief\n", ["A guide"]),
        ("# A guide\n## Outline\n1. Intro\n2. Usage\n## Verification\n- [ ] Links work\n", ["A guide"]),
        ("# A guide\n## Outline\n1. Intro\n2. Usage\n## Steps\n1. Draft\n2. Link\n", ["Draft", "Link"]),
        ("# Retry\n## Context\nIt fails.\n## Files to modify\n- queue.py\n", ["Retry"]),
        ("# An app\n## Vision\nA.\n## Flow\n1. A user picks\n## Pages\nB.\n## Data\nC.\n", ["An app"]),
        ("# Work\n## Done\n- One\n## Out of scope\n- Two\n", []),
    ],
    ids=range(36),
)
def test_the_items_are_those_that_the_author_meant(read, text, items):
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n")):
        assert [item.text for item in read(saved).items] == items


def test_what_is_nested_is_detail_and_the_rest_is_context(read):
    kiro, claude, ralph = read(KIRO), read(CLAUDE), read(RALPH)
    assert "2.2 Photo" in kiro.items[0].details and "The grid" in kiro.items[1].details
    assert "keep it on disk" in claude.items[0].details and "keep it on disk" not in claude.context
    assert "Uploads fail" in claude.context and "survives a restart" in claude.context
    assert "Cards work" in ralph.items[1].details and "Keep the API" in ralph.context


def test_dependencies_and_parallel_marks(read):
    assert [(item.after, item.wave) for item in read(SPEC_KIT).items] == [
        ((), 1),
        ((), 1),
        (("1", "2"), 2),
        (("3",), 3),
    ]
    assert [item.after for item in read(KIRO).items] == [(), ("1",)]
    assert [item.after for item in read(TASK_MASTER).items] == [("2",), ()]
    assert [item.after for item in read("1. One\n2. Two, which depends on Python 1\n3. Three (after 2)").items] == [
        (),
        (),
        ("2",),
    ]


@pytest.mark.parametrize(
    ("last", "after"),
    [
        ("(depends on 2)", ("1",)),
        ("(after items 1, 2 and 3)", ("1", "2")),
        ("(after the previous item)", ("2",)),
        ("\n  - Depends on: the task above", ("2",)),
        ("(依赖上一步)", ("2",)),
        ("(needs 4 reviewers)", ()),
        ("(after the previous release)", ()),
    ],
)
def test_an_item_with_no_name_is_known_by_its_place(read, last, after):
    assert read(f"- [x] Lex\n- [ ] Parse\n- [ ] Print\n- [ ] Describe {last}").items[-1].after == after


def test_only_a_line_that_says_so_is_a_check(read):
    plan = read("- [ ] One (check: `make one`)\n- [ ] Two\n  - Check: `make two`\n- [ ] Add a health check: `GET /up`")
    assert [(item.text[:3], item.check) for item in plan.items] == [
        ("One", "make one"),
        ("Two", "make two"),
        ("Add", ""),
    ]


@pytest.mark.parametrize(
    "text", [SPEC_KIT, KIRO, FIX_PLAN, RALPH, TASK_MASTER, "\ufeff* [\u00a0] a [b]\r\n* [ ] c"], ids=range(6)
)
def test_a_tick_closes_that_item_and_changes_only_marks(read, text):
    first, *rest = read(text).items
    changed = ticked(text.encode(), first.key).decode()
    assert [item.text for item in read(changed).items] == [item.text for item in rest]
    pairs = [pair for pair in zip(text.split("\n"), changed.split("\n"), strict=True) if pair[0] != pair[1]]
    assert 1 <= len(pairs) <= 2 and all(any(mark in new for mark in ("[x]", "true", '"done"')) for _, new in pairs)
    assert ticked(changed.encode(), first.key) == changed.encode()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"name": "app", "scripts": {}}', "Only ralph's prd.json and Task Master's"),
        ('["one", "two"]', "Only ralph's"),
        ('{"version": "2.0.0", "tasks": [{"label": "build"}]}', "title"),
        ('{"userStories": [', "not valid JSON"),
        ("- [ ] T1 One (depends on T2)\n- [ ] T2 Two (depends on T1)", "wait for each other"),
    ],
)
def test_what_is_no_plan_is_refused_by_name(read, text, cause):
    with pytest.raises(BadRequest, match=f"todo.txt cannot be used as a plan.*{cause}"):
        read(text, "todo.txt")
