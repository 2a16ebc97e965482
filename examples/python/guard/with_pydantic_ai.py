"""The guard in Pydantic AI, as a capability. `ask` becomes a deferred tool request."""

import uuid
from collections.abc import Awaitable, Callable
from typing import Any

import shop
from pydantic_ai import Agent, ApprovalRequired, CallDeferred, DeferredToolRequests, DeferredToolResults, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel
from shop import guard

from trailcheck.guard import Message


def said_by_user(history: list[ModelMessage]) -> list[Message]:
    """A tool can add a user prompt too, with `ToolReturn(content=...)`, so a prompt beside a result is left out."""
    requests = [each for each in history if all(part.part_kind != "tool-return" for part in each.parts)]
    prompts = [part.content for each in requests for part in each.parts if part.part_kind == "user-prompt"]
    pieces = [piece for prompt in prompts for piece in ([prompt] if isinstance(prompt, str) else prompt)]
    return [Message(role="user", content=piece) for piece in pieces if isinstance(piece, str)]


class Guarded(AbstractCapability[None]):
    async def wrap_tool_execute(
        self,
        ctx: RunContext[None],
        *,
        call: ToolCallPart,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[object]],
        **_: object,
    ) -> object:
        ids: dict[str, Any] = {"conversation": ctx.conversation_id, "call_id": call.tool_call_id}
        messages = said_by_user(ctx.messages)
        answer = await guard.check_async(**ids, tool=call.tool_name, args=args, messages=messages)
        if answer.decision == "ask":
            raise ApprovalRequired(metadata={"reason": answer.reason})
        if answer.decision == "deny":
            return answer.reason
        try:
            result = await handler(args)
        except (ApprovalRequired, CallDeferred):
            raise  # The call is only paused. Reported as failed, it would stop counting towards a limit.
        except Exception as error:
            await guard.result_async(**ids, error=error)
            raise
        await guard.result_async(**ids, result=result)
        return result


def ask_person(conversation: str, requests: DeferredToolRequests) -> DeferredToolResults:
    results = DeferredToolResults()
    for call_id in (call.tool_call_id for call in requests.approvals):
        is_approved = shop.person_approves(requests.metadata.get(call_id, {}).get("reason", call_id))
        guard.approval(conversation=conversation, call_id=call_id, decision="approved" if is_approved else "denied")
        results.approvals[call_id] = is_approved
    return results


def scripted(messages: list[ModelMessage], _: AgentInfo) -> ModelResponse:
    turn = sum(isinstance(message, ModelResponse) for message in messages)
    if turn == len(shop.REPLIES):
        return ModelResponse([TextPart(shop.ANSWER)])
    return ModelResponse([ToolCallPart(tool, args, call_id) for call_id, tool, args in shop.REPLIES[turn]])


Agent.instrument_all()
agent: Agent[None, str | DeferredToolRequests] = Agent(
    FunctionModel(scripted),
    name="support",
    tools=[shop.get_order, shop.issue_refund],
    capabilities=[Guarded()],
    output_type=[str, DeferredToolRequests],
)
conversation = str(uuid.uuid4())
run = agent.run_sync(shop.REQUEST, conversation_id=conversation)
while isinstance(run.output, DeferredToolRequests):
    run = agent.run_sync(message_history=run.all_messages(), deferred_tool_results=ask_person(conversation, run.output))
print(run.output)
