"""The guard in LangGraph, as middleware. `ask` becomes an interrupt.

`create_agent` runs each call as a task of its own. A bare `ToolNode` takes the same function as `wrap_tool_call`, but
when it resumes it runs the other calls of that turn again.
"""

import uuid
from collections.abc import Callable
from typing import Any

import shop
from langchain.agents import create_agent
from langchain.agents.middleware import ToolCallRequest, wrap_tool_call
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command, interrupt
from openinference.instrumentation.langchain import LangChainInstrumentor
from shop import guard

from trailcheck.guard import Message

Outcome = ToolMessage | Command[Any]


@wrap_tool_call
def guarded(request: ToolCallRequest, handler: Callable[[ToolCallRequest], Outcome]) -> Outcome:
    call = request.tool_call
    ids: dict[str, Any] = {"conversation": request.runtime.config["configurable"]["thread_id"], "call_id": call["id"]}
    # A summary of the history is a human message too, but a model wrote it.
    said = [
        each for each in request.state["messages"] if each.type == "human" and "lc_source" not in each.additional_kwargs
    ]
    messages = [Message(role="user", content=each.text) for each in said]
    answer = guard.check(**ids, tool=call["name"], args=call["args"], messages=messages)
    if answer.decision == "ask":
        # On a resume this function starts over, and the check then gives what the person decided.
        interrupt({"ids": ids, "reason": answer.reason})
    if answer.decision != "allow":
        return ToolMessage(answer.reason, tool_call_id=call["id"], name=call["name"], status="error")
    try:
        outcome = handler(request)
    except GraphBubbleUp:
        raise  # This is a pause or a handoff. Reported as failed, the call would stop counting towards a limit.
    except Exception as error:
        guard.result(**ids, error=error)
        raise
    if isinstance(outcome, ToolMessage) and outcome.status == "error":
        guard.result(**ids, error=outcome.text)
    else:
        guard.result(**ids, result=outcome.content if isinstance(outcome, ToolMessage) else outcome.update)
    return outcome


class ScriptedModel(FakeMessagesListChatModel):
    def bind_tools(self, *_: object, **__: object) -> "ScriptedModel":
        return self


replies = [
    AIMessage("", tool_calls=[{"id": call_id, "name": tool, "args": args} for call_id, tool, args in reply])
    for reply in shop.REPLIES
]
LangChainInstrumentor().instrument()
agent = create_agent(
    ScriptedModel(responses=[*replies, AIMessage(shop.ANSWER)]),
    [shop.get_order, shop.issue_refund],
    name="support",
    middleware=[guarded],
    checkpointer=InMemorySaver(),
)
config = RunnableConfig(configurable={"thread_id": str(uuid.uuid4())})
state = agent.invoke({"messages": [{"role": "user", "content": shop.REQUEST}]}, config)
while held := state.get("__interrupt__"):
    for each in held:
        is_approved = shop.person_approves(each.value["reason"])
        guard.approval(**each.value["ids"], decision="approved" if is_approved else "denied")
    # The guard has the answers. A tool with an interrupt of its own would be given this value, so it is no yes.
    state = agent.invoke(Command(resume={each.id: False for each in held}), config)
print(state["messages"][-1].text)
