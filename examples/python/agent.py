"""An agent with no framework. It makes one approved refund, and one that trailcheck catches."""

from trailcheck import record_approval, record_effect, run, tool
from trailcheck.sdk import start

start("shop")


@tool("issue_refund", effect="destructive")
def issue_refund(order_id: str, amount: float) -> dict[str, str]:
    record_effect("update", f"orders/{order_id}", after={"refunded": amount})
    return {"refunded": order_id}


with run(agent="support", conversation="python-1", input="Refund orders A-1001 and A-1002") as request:
    record_approval("approved", tool="issue_refund", args={"order_id": "A-1001"}, approver="supervisor")
    issue_refund("A-1001", 42.5)
    issue_refund("A-1002", 99)  # Nobody approved this one.
    request.answer = "Done."
