"""The guard in Google's Agent Development Kit, as a plugin. `ask` becomes a request for confirmation."""

import asyncio
import os
from collections.abc import AsyncGenerator
from typing import Any
from weakref import WeakSet

import shop
from google.adk.agents import Agent
from google.adk.apps import App
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai.types import Content, FunctionCall, FunctionResponse, Part
from shop import guard

from trailcheck.guard import Message


def ids_of(context: ToolContext) -> dict[str, Any]:
    """An agent that is used as a tool gets a new session, but a copy of the state, and so the same conversation."""
    conversation = context.state.setdefault("trailcheck_conversation", context.session.id)
    return {"conversation": conversation, "call_id": context.function_call_id}


class Guarded(BasePlugin):
    stopped: WeakSet[ToolContext] = WeakSet()

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> dict[str, Any] | None:
        ids = ids_of(tool_context)
        if confirmation := tool_context.tool_confirmation:
            await guard.approval_async(**ids, decision="approved" if confirmation.confirmed else "denied")
        # In the session of an agent that is used as a tool, a model wrote the user's message.
        events = tool_context.session.events if tool_context.session.id == ids["conversation"] else []
        said = [event.content for event in events if event.author == "user" and event.content]
        messages = [Message(role="user", content=part.text) for each in said for part in each.parts or [] if part.text]
        answer = await guard.check_async(**ids, tool=tool.name, args=tool_args, messages=messages)
        if answer.decision == "allow":
            return None
        # ADK gives this to `after_tool_callback` too, and the guard must not take it for the tool's result.
        self.stopped.add(tool_context)
        if answer.decision == "deny":
            return {"error": answer.reason}
        tool_context.request_confirmation(hint=answer.reason)
        tool_context.actions.skip_summarization = True
        # These are ADK's own words. With any others, its span says that the call ran and failed.
        return {"error": "This tool call requires confirmation, please approve or reject."}

    async def after_tool_callback(self, *, tool_context: ToolContext, result: object, **_: object) -> None:
        if tool_context in self.stopped or tool_context.actions.requested_tool_confirmations:
            return
        # ADK returns some failures, such as a missing argument, in place of raising them.
        error = result.get("error") if isinstance(result, dict) else None
        await guard.result_async(**ids_of(tool_context), result=result, error=str(error) if error else None)

    async def on_tool_error_callback(self, *, tool_context: ToolContext, error: Exception, **_: object) -> None:
        await guard.result_async(**ids_of(tool_context), error=error)


class ScriptedModel(BaseLlm):
    turn: int = 0

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        calls = shop.REPLIES[self.turn] if self.turn < len(shop.REPLIES) else []
        parts = [Part(function_call=FunctionCall(id=call_id, name=tool, args=args)) for call_id, tool, args in calls]
        self.turn += 1
        yield LlmResponse(content=Content(role="model", parts=parts or [Part(text=shop.ANSWER)]))


async def main() -> None:
    agent = Agent(name="support", model=ScriptedModel(model="scripted"), tools=[shop.get_order, shop.issue_refund])
    runner = InMemoryRunner(app=App(name="shop", root_agent=agent, plugins=[Guarded("trailcheck")]))
    session = await runner.session_service.create_session(app_name="shop", user_id="C-7")
    parts = [Part(text=shop.REQUEST)]
    while parts:
        message, parts = Content(role="user", parts=parts), []
        async for event in runner.run_async(user_id="C-7", session_id=session.id, new_message=message):
            for call in event.get_function_calls():
                if call.name == "adk_request_confirmation" and call.args:
                    answer = {"confirmed": shop.person_approves(call.args["toolConfirmation"]["hint"])}
                    parts.append(Part(function_response=FunctionResponse(id=call.id, name=call.name, response=answer)))
    print(event.content.parts[0].text if event.content and event.content.parts else "")


# Without this, ADK leaves arguments, results and answers out of its spans.
os.environ.setdefault("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "SPAN_ONLY")
asyncio.run(main())
