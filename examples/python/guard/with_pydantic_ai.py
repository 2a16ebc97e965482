"""The guard in Pydantic AI, as a capability. `ask` becomes a deferred tool request."""

import uuid
from collections.abc import Awaitable, Callable
from typing import Any

import shop
from pydantic_ai import Agent, ApprovalRequired, DeferredToolRequests, DeferredToolResults, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel
from shop import guard

from trailcheck.guard import Message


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
        prompts = [part for message in ctx.messages for part in message.parts if part.part_kind == "user-prompt"]
        messages = [Message(role="user", content=str(part.content)) for part in prompts]
        answer = await guard.check_async(**ids, tool=call.tool_name, args=args, messages=messages)
        if answer.decision == "ask":
            raise ApprovalRequired(metadata={"reason": answer.reason})
        if answer.decision == "deny":
            return answer.reason
        try:
            result = await handler(args)
        except Exception as error:
            await guard.result_async(**ids, error=error)
            raise
        await guard.result_async(**ids, result=result)
        return result


def ask_person(conversation: str, requests: DeferredToolRequests) -> DeferredToolResults:
    results = DeferredToolResults()
    for call_id in (call.tool_call_id for call in requests.approvals):
        is_approved = shop.person_approves(requests.metadata[call_id]["reason"])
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
