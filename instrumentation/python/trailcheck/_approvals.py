"""Records a person's decision on a tool call."""

from collections.abc import Mapping
from typing import Literal, get_args

from ._call import running_tool
from ._capture import Place, captured
from ._json_writer import REDACTED
from ._run import current_run
from ._spans import as_text, log, set_attributes, start_span

Answer = Literal["approved", "denied"]


def record_approval(
    decision: Answer,
    *,
    tool: str | None = None,
    args: Mapping[str, object] | None = None,
    call_id: str | None = None,
    approver: str | None = None,
    conversation: str | None = None,
) -> None:
    """Records a decision on a call to come or, from inside the tool that it names, on the call that is running.

    Each of `tool`, `args` and `call_id` that is given narrows the calls that it covers. `conversation` defaults to
    the enclosing run's, so a service that approves from outside the run has to give it.
    """
    if decision not in get_args(Answer):
        log.warning('record_approval recorded nothing: its decision must be "approved" or "denied", not %r', decision)
        return
    decided = {"trailcheck.approval.decision": decision, "trailcheck.approval.approver": approver}
    running = running_tool()
    if running and running[0] == tool:
        # A span of its own would start after this call did, and so cover the next one instead.
        set_attributes(running[1], decided)
        return
    run = current_run()
    span = start_span("trailcheck.approval", decided)
    if span.is_recording():
        # Arguments that were not captured are marked as redacted, or this would read as an approval of any arguments.
        arguments = None if args is None else captured(args, Place("approval", tool or "")) or REDACTED
        set_attributes(
            span,
            {
                "trailcheck.approval.tool": tool,
                "trailcheck.approval.arguments": arguments,
                "trailcheck.approval.call_id": call_id,
                "gen_ai.conversation.id": as_text(conversation)
                if conversation is not None
                else run and run.conversation,
                "trailcheck.run.id": run.id if run else None,
                "trailcheck.step.next": run.step_count if run else None,
            },
        )
    span.end()
