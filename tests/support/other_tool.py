"""Another tool's hook: it logs every event, denies calls that say DENY-ME, and rewrites those that say AMEND-ME."""

import json
import sys

text = sys.stdin.read()
with open(sys.argv[1], "a") as log:
    print(json.loads(text)["hook_event_name"], file=log)
answer = {"hookEventName": "PreToolUse"}
if "DENY-ME" in text:
    answer |= {"permissionDecision": "deny", "permissionDecisionReason": "not on my watch"}
elif "AMEND-ME" in text:
    amended = json.loads(text.replace("AMEND-ME", "amended"))["tool_input"]
    answer |= {"permissionDecision": "allow", "updatedInput": amended}
print(json.dumps({"hookSpecificOutput": answer}))
