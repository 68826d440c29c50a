"""Making the real DSH compact, and reading what it then sends."""

import json
from pathlib import Path

import zstandard

from support.anthropic_model import Reply, ToolCall
from support.dsh_rig import do

PAIR = ["bash", "str_replace_editor"]
MINIMAL = "You are a helpful software engineer assistant."
THRESHOLD = 32_000
OVERFLOW = Reply(error=(400, "maximum context length exceeded"))
SMALL_WINDOW = {
    "id": "llm-deepseek",
    "config": {
        "maxTokens": 1000,
        "defaultContextWindow": 40_000,
        "models": [
            {
                "id": "deepseek-flash",
                "contextWindow": 40_000,
                "systemPromptUpdate": "in-history",
                "toolUpdate": "addition-only",
                "inputModalities": ["text", "image"],
            }
        ],
    },
}
SHORT_TAIL = {"id": "compaction-basic", "config": {"headroomTokens": 1000, "retainTokens": 50}}
DRIVER = str(Path(__file__).with_name("epoch_driver.mjs"))


def shell(command):
    """A call that both the standard and the one-argument bash accept."""
    return ToolCall("bash", {"command": command, "description": "a step"})


def padded(command="true", **fields):
    """A step that is long enough to be worth summarising."""
    return do(shell(command), text="Some words about the work. " * 200, **fields)


def pressure(command="echo retained", text="This reply stays in the tail. " * 10, **fields):
    """A step after which DSH compacts, and which it retains."""
    return do(shell(command), text=text, input_tokens=THRESHOLD + 100, **fields)


def gates(requests):
    return ["pair" if each.tools == PAIR else "full" if len(each.tools) > 4 else each.tools for each in requests]


def system_of(request):
    system = request.body["system"]
    return system if isinstance(system, str) else "".join(block["text"] for block in system)


def blocks_of(request):
    """The conversation block by block, since DSH merges neighbouring messages of one role."""
    return [(each["role"], block) for each in request.body["messages"] for block in each["content"]]


def only_text(request):
    """The text of a request that must be one user message of one block."""
    [(role, block)] = blocks_of(request)
    assert role == "user"
    return block["text"]


def raw_log(rig):
    """The events of DSH's own log of the root session."""
    [path] = rig.dsh_home.glob(f"sessions/*/{rig.root}/session.v4.jsonl.zstd")
    with zstandard.ZstdDecompressor().stream_reader(path.read_bytes(), read_across_frames=True) as stream:
        return [json.loads(line) for line in stream.read().splitlines()[1:]]


def plugin(name, **config):
    return {"id": config.get("toolName", name), "name": f"@deepseek-ai/dsh-{name}", "config": config}


def drive_web(rig, sessions):
    """Boot the web profile and play sessions in it: [{id, preset, switchTo?, prompts}]. Returns the presets offered."""
    report = rig.folder / "driver.json"
    row = {"id": "test-driver", "name": DRIVER, "config": {"sessions": sessions, "report": str(report)}}
    rig.patch([{"insert": [row]}])
    overlays = [word for path in rig.patches for word in ("--patch", path)]
    rig.start(["dsh", "--profile", "web", *overlays, "--no-open", "--port", "0"])
    done = rig.finish()
    assert report.exists(), done.stderr
    result = json.loads(report.read_text())
    assert "error" not in result, result["error"]
    return result["presets"]
