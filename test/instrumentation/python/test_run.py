import asyncio
import contextvars
import json
import subprocess
import sys
import uuid
from decimal import Decimal
from pathlib import PurePosixPath

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

from trailcheck import record_approval, record_effect, run, tool

step = tool("step")(lambda: None)


def test_records_ids_and_numbers_of_types_that_the_sdk_would_drop(spans):
    id = uuid.UUID(int=1)
    with run("a", workspace=PurePosixPath("/app"), attributes={"tenant.id": id}) as request:
        record_approval("approved", call_id=id, conversation=id)
        request.reward = Decimal("0.5")
    approval, agent = (span.attributes for span in spans())
    assert (
        approval["trailcheck.approval.call_id"] == approval["gen_ai.conversation.id"] == agent["tenant.id"] == str(id)
    )
    assert (agent["trailcheck.workspace"], agent["trailcheck.reward"]) == ("/app", 0.5)


def test_a_lone_surrogate_costs_no_span_and_no_attribute(spans):
    odd = "a\ud800"

    @tool(odd, schema={"title": odd})
    def fail(value):
        record_effect("send", odd, after=odd)
        raise ValueError(odd)

    with pytest.raises(ValueError), run(odd, conversation=odd, input=odd, version=odd, case=odd) as request:
        request.answer = odd
        record_approval("approved", tool=odd, args={odd: odd}, call_id=odd, approver=odd)
        fail(odd)
    sent = encode_spans(spans()).resource_spans[0].scope_spans
    assert [len(span.attributes) for scope in sent for span in scope.spans] == [
        len(span.attributes) for span in spans()
    ]


def test_is_no_decorator():
    with pytest.raises(TypeError):
        run("a")(asyncio.sleep)


def test_streams_at_once_keep_their_own_calls(spans):
    async def stream(conversation):
        with run("a", conversation=conversation):
            for _ in range(2):
                yield await asyncio.sleep(0)
                step()

    async def read(conversation):
        return [chunk async for chunk in stream(conversation)]

    async def serve():
        await asyncio.gather(read("one"), read("two"))

    asyncio.run(serve())
    counts = {
        span.attributes["gen_ai.conversation.id"]: span.attributes.get("trailcheck.step.count") for span in spans()
    }
    assert counts == {"one": 2, "two": 2}


def stream():
    with run("stream"):
        yield
        step()


def test_a_run_that_loses_its_context_at_a_yield_says_that_it_lacks_steps(spans, caplog):
    # Starlette reads a plain generator like this.
    chunks = stream()
    for _ in range(2):
        contextvars.copy_context().run(next, chunks, None)
    stray, agent = spans()
    assert (stray.parent, agent.attributes["trailcheck.step.count"]) == (None, 1)
    assert "lost its context" in caplog.text


def test_a_stream_that_is_left_unfinished_does_not_outlast_the_run_around_it(spans, caplog):
    chunks = stream()
    with run("outer"):
        next(chunks)
    chunks.close()
    step()
    outer, _, after = spans()
    assert (outer.attributes["trailcheck.step.count"], after.parent, caplog.text) == (0, None, "")


def test_start_exports_once_however_often_it_is_called_and_a_seed_repeats_no_id(tmp_path):
    program = """
import random, trailcheck, trailcheck.sdk
for _ in range(2):
    trailcheck.sdk.start("shop", file="spans.jsonl")
    random.seed(0)
    with trailcheck.run("a"): ...
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    first, second = map(json.loads, (tmp_path / "spans.jsonl").read_text().splitlines())
    assert first["context"]["trace_id"] != second["context"]["trace_id"]
