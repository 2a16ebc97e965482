"""Plays the cases that the TypeScript wrappers play in shared-cases.test.js, and expects the spans that they gave."""

import asyncio
import json
from contextlib import aclosing, closing, suppress
from pathlib import Path

import pytest
from opentelemetry.trace import StatusCode

from trailcheck import record_approval, record_effect, run, set_capture, tool

FIXTURES = Path(__file__).parents[2] / "fixtures" / "wrappers"
CASES = json.loads((FIXTURES / "cases.json").read_text("utf-8"))
SPANS = json.loads((FIXTURES / "spans.json").read_text("utf-8"))


def play(step, call):
    def body(**_):
        for each in step.get("do", []):
            play(each, call if "run" in step else call_plainly)
        if "throws" in step:
            raise ValueError(step["throws"])
        return step.get("returns")

    if "changes" in step:
        record_effect(**step["changes"] or {})
    elif "approval" in step:
        record_approval(**step["approval"])
    elif "run" in step:
        with suppress(ValueError), run(**step["run"]) as request:
            body()
            request.answer, request.reward = step.get("answer"), step.get("reward")
    else:
        with suppress(ValueError):
            call(tool(step["tool"], effect=step.get("effect"), schema=step.get("schema")), step, body)


def call_plainly(decorate, step, body):
    def stream(**_):
        yield from step["yields"]
        body()

    if "yields" not in step:
        decorate(body)(**step["args"])
        return
    with closing(decorate(stream)(**step["args"])) as chunks:
        for count, _ in enumerate(chunks, 1):
            if count == step.get("reads"):
                break


def call_in_a_task(decorate, step, body):
    async def once(**_):
        await asyncio.sleep(0)
        return body()

    async def stream(**_):
        for chunk in step["yields"]:
            yield chunk
        body()

    async def read():
        count = 0
        async with aclosing(decorate(stream)(**step["args"])) as chunks:
            async for _ in chunks:
                if (count := count + 1) == step.get("reads"):
                    break

    asyncio.run(read() if "yields" in step else decorate(once)(**step["args"]))


def described(spans):
    places = {span.context.span_id: place for place, span in enumerate(spans)}
    return [
        {
            "name": span.name,
            "parent": span.parent and places[span.parent.span_id],
            "error": span.status.description or "" if span.status.status_code is StatusCode.ERROR else None,
            "attributes": {
                key: places[int(value, 16)] if key == "trailcheck.run.id" else value
                for key, value in span.attributes.items()
            },
        }
        for span in spans
    ]


@pytest.mark.parametrize("call", [call_plainly, call_in_a_task])
@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_gives_the_same_spans_as_typescript(case, call, spans):
    capture = dict(case.get("capture", {}))
    if (hidden := capture.pop("hide", None)) is not None:
        capture["mask"] = lambda value, key, _: None if key == hidden else value
    set_capture(**capture)
    play(case, call)
    assert described(spans()) == SPANS[case["name"]]
