"""Times Invariant's decision on a pending refund. It reads `{calls, approved}` and prints microseconds of CPU."""

import json
import os
import statistics
import sys
import time
from typing import Any

# The default policy asks Invariant's own servers, and the default limit stops a rule at about 100 calls.
os.environ.update(LOCAL_POLICY="1", INVARIANT_MAX_ITERATIONS=str(10**9))

from invariant.analyzer import LocalPolicy  # noqa: E402

ROUNDS = 7
POLICY = """
from invariant import count

raise PolicyViolation("the order was not approved", refund=refund) if:
    (refund: ToolCall)
    refund.id == "pending"
    refund is tool:refund
    count(max=0):
        (approval: ToolCall)
        approval is tool:approve
        approval.function.arguments.order == refund.function.arguments.order
"""

Message = dict[str, Any]


def request(call_id: str, tool: str, args: dict[str, str]) -> Message:
    call = {"id": call_id, "type": "function", "function": {"name": tool, "arguments": args}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def main() -> None:
    given = json.load(sys.stdin)
    policy = LocalPolicy.from_string(POLICY)
    past: list[Message] = []
    for at, call in enumerate(given["calls"]):
        past.append(request(f"c{at}", call["tool"], call["args"]))
        past.append({"role": "tool", "tool_call_id": f"c{at}", "content": "done"})

    def allows(order: str) -> bool:
        return not policy.analyze_pending(past, [request("pending", "refund", {"order": order})]).errors

    assert not allows("never approved")
    timings: list[float] = []
    for _ in range(ROUNDS):
        before = time.process_time()
        assert allows(given["approved"])
        timings.append((time.process_time() - before) * 1e6)
    print(statistics.median(timings))


main()
