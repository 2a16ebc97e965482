import asyncio
import contextvars
import dataclasses
import datetime
import enum
import functools
import inspect
import ipaddress
import json
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pydantic
import pytest
from opentelemetry import trace

from trailcheck import record_approval, record_effect, run, set_capture, tool

ARGUMENTS = "gen_ai.tool.call.arguments"
RESULT = "gen_ai.tool.call.result"


def test_keeps_the_name_signature_and_kind_that_frameworks_look_at():
    def plain(order_id: str, amount: int = 1) -> str:
        """Refunds."""

    async def coroutine(): ...

    def generator():
        yield

    async def async_generator():
        yield

    for function in (plain, coroutine, generator, async_generator):
        wrapped = tool("t")(function)
        for look in (inspect.signature, inspect.getdoc, inspect.iscoroutinefunction, inspect.isgeneratorfunction):
            assert look(wrapped) == look(function)
        assert inspect.isasyncgenfunction(wrapped) == inspect.isasyncgenfunction(function)
        assert wrapped.__name__ == function.__name__


def test_says_what_is_wrong_when_it_is_given_no_name():
    with pytest.raises(TypeError, match="give the tool its name"):
        tool(print)


def test_says_what_is_wrong_with_an_effect_that_no_rule_could_select():
    with pytest.raises(ValueError, match="effect must be one of"):
        tool("t", effect="delete")


def test_leaves_out_a_frameworks_context_but_not_the_apps_own(spans):
    framework, own = (dataclasses.make_dataclass("RunContext", ["deps"]) for _ in range(2))
    framework.__module__ = "pydantic_ai.tools"
    tool("t")(lambda ctx, order: None)(framework("secret"), own("A-1"))
    assert spans()[0].attributes[ARGUMENTS] == '{"order":{"deps":"A-1"}}'


def test_names_the_arguments_that_were_passed(spans):
    class Shop:
        @tool("refund")
        def refund(self, order_id, /, amount=1, *notes, reason=None, **more): ...

    Shop().refund("A-1", 5, "late", urgent=True)
    assert spans()[0].attributes[ARGUMENTS] == '{"order_id":"A-1","amount":5,"notes":["late"],"urgent":true}'


def test_records_only_what_args_picks(spans):
    tool("t", args=lambda _context, order: {"order": order})(lambda _context, order: None)(object(), "A-1")
    assert spans()[0].attributes[ARGUMENTS] == '{"order":"A-1"}'


def test_a_call_with_the_wrong_arguments_fails_as_it_would_have(spans):
    with pytest.raises(TypeError, match="unexpected keyword argument 'other'"):
        tool("t")(lambda order: None)(other=1)
    assert spans()[0].attributes["error.type"] == "TypeError"


class Status(enum.Enum):
    PAID = "paid"


class Order(pydantic.BaseModel):
    order_id: str = pydantic.Field(alias="orderId")
    total: Decimal


@dataclasses.dataclass
class Line:
    sku: str


class Unreadable(dict):
    def items(self):
        raise RuntimeError


def cycle():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("value", "recorded"),
    [
        (Decimal("0.10"), "0.10"),
        (2**70, "1180591620717411303424"),
        ([99.0, float("nan"), Decimal("Infinity")], "[99,null,null]"),
        ((Status.PAID, {1}), '["paid",[1]]'),
        ({1: "a", Status.PAID: "b"}, '{"1":"a","paid":"b"}'),
        (datetime.datetime(2026, 1, 2, 3, 4), '"2026-01-02T03:04:00"'),
        (uuid.UUID(int=1), '"00000000-0000-0000-0000-000000000001"'),
        (Order(orderId="A-1", total="1.50"), '{"orderId":"A-1","total":1.50}'),
        ([pydantic.HttpUrl("https://shop.test/"), ipaddress.ip_address("::1")], '["https://shop.test/","::1"]'),
        (Line("s"), '{"sku":"s"}'),
        (cycle(), '["[circular]"]'),
        ({"file": b"abc"}, '{"file":"[3 bytes]"}…'),
        ({"rows": iter([1])}, '{"rows":"[list_iterator]"}…'),
        ([Unreadable()], '["[unreadable]"]…'),
    ],
)
def test_writes_python_values_as_json_and_marks_what_it_cannot(value, recorded, spans):
    assert tool("t")(lambda: value)() is value
    assert spans()[0].attributes[RESULT] == recorded


def test_reads_no_more_of_a_value_than_it_keeps(spans):
    seen = []
    set_capture(max_length=100, mask=lambda value, key, _: seen.append(key) or value)
    tool("t")(lambda: list(range(100_000)))()
    assert len(seen) < 100
    assert spans()[0].attributes[RESULT].endswith("…")


def test_marks_a_value_that_nests_too_deep(spans):
    tool("t")(lambda: functools.reduce(lambda inner, _: [inner], range(5000), []))()
    assert '"[too deep]"' in spans()[0].attributes[RESULT]


def test_a_mask_that_raises_hides_the_value_and_spares_the_agent(spans):
    set_capture(mask=lambda *_: 1 / 0)
    assert tool("t")(lambda: "secret")() == "secret"
    assert "secret" not in spans()[0].attributes[RESULT]


def test_the_standard_variable_turns_capture_off(spans, monkeypatch):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "false")
    tool("t")(lambda: "secret")()
    assert RESULT not in spans()[0].attributes


def test_numbers_calls_in_threads_and_tasks_once_each(spans):
    step = tool("step")(lambda: None)

    async def at_once():
        await asyncio.gather(*(asyncio.to_thread(step) for _ in range(20)))

    with run("support"), ThreadPoolExecutor(8) as pool:
        for future in [pool.submit(contextvars.copy_context().run, step) for _ in range(20)]:
            future.result()
        asyncio.run(at_once())
    *steps, agent = spans()
    assert sorted(span.attributes["trailcheck.step.index"] for span in steps) == list(range(40))
    assert agent.attributes["trailcheck.step.count"] == 40


def test_a_cancelled_call_is_no_success(spans):
    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(asyncio.wait_for(tool("t")(asyncio.Event().wait)(), 0.01))
    assert spans()[0].attributes["error.type"] == "CancelledError"


def test_follows_a_coroutine_that_a_plain_function_returns(spans):
    assert asyncio.run(tool("t")(lambda: asyncio.sleep(0, "late"))()) == "late"
    assert spans()[0].attributes[RESULT] == '"late"'


def test_a_generator_is_sent_to_thrown_into_and_returns_as_before(spans):
    @tool("t")
    def talk():
        try:
            yield (yield "first")
        except KeyError:
            yield "caught"
        return "last"

    chunks = talk()
    assert [next(chunks), chunks.send("echo"), chunks.throw(KeyError())] == ["first", "echo", "caught"]
    assert not trace.get_current_span().is_recording()
    with pytest.raises(StopIteration, match="last"):
        next(chunks)
    assert spans()[0].attributes[RESULT] == '"firstechocaught"'


@pytest.mark.parametrize("key", ["gen_ai.tool.name", "tool.name"])
def test_adds_to_the_span_that_a_framework_has_for_the_call(key, spans):
    refund = tool("refund", effect="write")(lambda: record_effect("update", "orders/A-1"))
    with (
        run("support"),
        trace.get_tracer("framework").start_as_current_span("running tool", attributes={key: "refund"}),
    ):
        refund()
    call, _ = spans()
    assert (call.name, call.attributes["trailcheck.step.index"]) == ("running tool", 0)
    assert json.loads(call.attributes["trailcheck.effects"]) == [{"action": "update", "target": "orders/A-1"}]


def framework_span(name, attributes):
    return trace.get_tracer("framework").start_as_current_span(name, attributes=attributes)


def test_a_retry_inside_a_frameworks_span_skips_no_number(spans):
    with run("support"), framework_span("running tool", {"gen_ai.tool.name": "refund"}):
        for _ in range(2):
            tool("refund")(lambda: None)()
    assert [span.attributes["trailcheck.step.index"] for span in spans()[:-1]] == [1, 0]


@pytest.mark.parametrize(
    ("name", "attributes"),
    [
        ("execute_tool refund", {}),
        ("refund", {"openinference.span.kind": "TOOL"}),
        ("Function: {name}", {"name": "refund"}),
    ],
)
def test_finds_a_frameworks_span_before_it_has_the_tools_attributes(name, attributes, spans):
    with framework_span(name, attributes):
        record_approval("approved", tool="refund")
        record_effect("update", 7)
    [call] = spans()
    assert call.attributes["trailcheck.approval.decision"] == "approved"
    assert call.attributes["trailcheck.effects"] == '[{"action":"update","target":"7"}]'


def test_joins_the_trace_of_langchain_whose_spans_are_never_current(spans):
    from langchain_core.tools import StructuredTool
    from openinference.instrumentation.langchain import LangChainInstrumentor

    refund = StructuredTool.from_function(tool("refund")(lambda order: order), name="refund", description="Refunds.")
    LangChainInstrumentor().instrument()
    try:
        refund.invoke({"order": "A-1"})
    finally:
        LangChainInstrumentor().uninstrument()
    ours, theirs = spans()
    assert ours.parent == theirs.context


@pytest.mark.parametrize(
    ("mistake", "warning"),
    [
        (lambda: record_effect("update", "orders/A-1"), "found no running tool"),
        (tool("t")(lambda: record_effect("write", "orders/A-1")), "effects cannot be read"),
        (lambda: record_approval("rejected"), 'must be "approved" or "denied"'),
    ],
)
def test_warns_of_what_it_cannot_record(mistake, warning, caplog):
    mistake()
    assert warning in caplog.text


def test_works_with_no_sdk_and_loads_none():
    program = """
import sys, trailcheck, trailcheck.guard
with trailcheck.run("a", input="x"):
    trailcheck.record_approval("approved", args={})
    print(trailcheck.tool("t")(lambda: trailcheck.record_effect() or 7)(), "opentelemetry.sdk" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("7 False\n", "")
