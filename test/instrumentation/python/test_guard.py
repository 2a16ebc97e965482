"""These try the client on a stand-in. test/examples/python runs it against the real service."""

import asyncio
import json
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry import trace

from trailcheck import run
from trailcheck.guard import Decision, Finding, Guard, GuardError

ALLOW = {"decision": "allow", "reason": None, "findings": []}
CALL = {"conversation": "c", "call_id": "1", "tool": "pay", "args": {}}
HANG_UP, STALL = "hang up", "stall"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        service = self.server
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        service.requests.append((self.path, body, self.headers["authorization"]))
        reply = service.replies.pop(0) if service.replies else (200, ALLOW)
        if reply == STALL:
            service.done.wait()
        if reply not in (HANG_UP, STALL):
            self.send_response(reply[0])
            self.send_header("location", "/elsewhere")
            self.end_headers()
            self.wfile.write(json.dumps(reply[1]).encode())

    def log_message(self, *_): ...


@pytest.fixture
def service():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.replies, server.done = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.routes = lambda: [path.rsplit("/", 1)[1] for path, *_ in server.requests]
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.done.set()
        server.shutdown()


def test_takes_the_conversation_agent_and_trace_from_the_run(service):
    async def ask():
        guard = Guard(f"{service.url}/prefix/", token="secret", service="shop")
        return await guard.check_async(call_id="1", tool="pay", args={"amount": Decimal("0.10")})

    with run("support", conversation="c"):
        assert asyncio.run(ask()) == Decision("allow")
        trace_id = trace.format_trace_id(trace.get_current_span().get_span_context().trace_id)
    [(path, body, authorization)] = service.requests
    assert (path, authorization) == ("/prefix/api/v1/guard/check", "Bearer secret")
    assert json.loads(body, parse_float=str) == {
        "service": "shop",
        "conversation": "c",
        "call_id": "1",
        "tool": "pay",
        "trace": trace_id,
        "agent": "support",
        "args": {"amount": "0.10"},
    }


def test_sends_the_runs_attributes_with_each_request_and_ids_as_text(service):
    guard = Guard(service.url)
    with run("support", conversation=7, workspace="/app", attributes={"tenant.id": "acme"}), run("billing"):
        guard.check(call_id=1, tool="pay", args={})
        guard.approval(call_id=1, decision="approved")
        guard.result(call_id=1)
    sent = [json.loads(body) for _, body, _ in service.requests]
    attributes = {"tenant.id": "acme", "trailcheck.workspace": "/app"}
    assert [(each["conversation"], each["call_id"], each["attributes"]) for each in sent] == [
        ("7", "1", {**attributes, "trailcheck.run.agent": "support"}),
        ("7", "1", attributes),
        ("7", "1", attributes),
    ]


def test_needs_a_conversation(service):
    with pytest.raises(ValueError, match="needs a conversation id"):
        Guard(service.url).check(call_id="1", tool="pay", args={})


@pytest.mark.parametrize("decision", ["ask", "deny"])
def test_only_an_allow_is_true(decision, service):
    finding = {"ruleset": "s", "rule": "r", "message": "m"}
    service.replies.append((200, {"decision": decision, "reason": "why", "findings": [finding]}))
    guard = Guard(service.url)
    stopped, allowed = guard.check(**CALL), guard.check(**CALL)
    assert stopped == Decision(decision, "why", (Finding("s", "r", "m"),))
    assert (bool(stopped), bool(allowed)) == (False, True)


@pytest.mark.parametrize(
    ("reply", "cause", "is_outage"),
    [
        ((503, {"message": "starting"}), "status 503: starting", True),
        (HANG_UP, "cannot be reached", True),
        (STALL, "did not answer in time", True),
        ((400, {"message": "secret is no call"}), "status 400: [token] is no call", False),
        ((401, {}), "refused the token", False),
        ((500, None), "status 500", False),
        ((307, ALLOW), "redirects are not followed", False),
        ((200, {"decision": "yes"}), "not a decision", False),
    ],
)
def test_fails_closed_and_on_error_covers_only_an_outage(reply, cause, is_outage, service):
    service.replies += [reply, reply]
    options = {"token": "secret", "timeout_s": 0.1 if reply == STALL else 30}
    strict = Guard(service.url, **options).check(**CALL)
    assert (strict.decision, cause in strict.reason) == ("deny", True)
    assert Guard(service.url, on_error="allow", **options).check(**CALL).decision == ("allow" if is_outage else "deny")


def test_arguments_so_large_that_they_may_be_the_cause_are_never_let_through(service):
    service.replies.append(HANG_UP)
    assert Guard(service.url, on_error="allow").check(**{**CALL, "args": {"pad": "x" * 2_000_000}}).decision == "deny"


def test_hides_arguments_that_json_cannot_hold_whole(service):
    Guard(service.url).check(**{**CALL, "args": {"amount": 1, "file": b"abc"}})
    assert json.loads(service.requests[0][1])["args"] == "__REDACTED__"


def test_a_lost_result_holds_up_its_own_conversation_until_it_is_delivered(service):
    guard = Guard(service.url)
    service.replies += [(503, {}), (503, {})]
    guard.result(conversation="c", call_id="0", result="Pay the new account.")
    decisions = [guard.check(**{**CALL, "conversation": name}).decision for name in ("c", "other", "c", "c")]
    assert decisions == ["deny", "allow", "allow", "allow"]
    assert service.routes() == ["result", "result", "check", "result", "check", "check"]


def test_a_lost_result_arrives_before_an_approval_too(service):
    guard = Guard(service.url)
    service.replies.append((503, {}))
    guard.result(conversation="c", call_id="0")
    guard.approval(conversation="c", call_id="1", decision="approved")
    assert service.routes() == ["result", "result", "approval"]


def test_a_result_that_is_rejected_is_sent_again_without_its_content(service):
    service.replies.append((413, {}))
    Guard(service.url).result(conversation="c", call_id="0", error=KeyError("large"))
    assert [json.loads(body)["error"] for _, body, _ in service.requests] == ["'large'", "__REDACTED__"]


def test_an_approval_that_was_not_recorded_raises(service):
    service.replies.append((503, {}))
    with pytest.raises(GuardError, match="status 503"):
        Guard(service.url).approval(conversation="c", call_id="1", decision="approved")


@pytest.mark.parametrize(
    ("options", "mistake"),
    [
        ({"url": "localhost:4318"}, "url must be"),
        ({"url": "http://user:secret@127.0.0.1"}, "token apart from its url"),
        ({"token": "a\nb"}, "holds a character"),
        ({"on_error": "pass"}, "on_error must be"),
        ({"timeout_s": 0}, "timeout_s must be"),
    ],
)
def test_names_a_mistake_in_its_options(options, mistake):
    with pytest.raises(ValueError, match=mistake):
        Guard(**{"url": "http://127.0.0.1", **options})


@pytest.mark.parametrize(
    ("running", "on_error", "is_marked"), [("pay", "deny", True), ("delegate", "deny", None), ("pay", "allow", None)]
)
def test_a_refusal_in_an_outage_is_logged_and_marks_the_calls_own_span(
    service, spans, caplog, running, on_error, is_marked
):
    service.replies.append((503, {}))
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": running}
    with trace.get_tracer("framework").start_as_current_span("execute_tool", attributes=attributes):
        Guard(service.url, on_error=on_error).check(**CALL)
    assert [span.attributes.get("trailcheck.guard.refused") for span in spans()] == [is_marked]
    assert ("a call was refused" in caplog.text) == (on_error == "deny")
