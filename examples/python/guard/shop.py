"""What the three examples share: the tools, the guard, the person, and a script that stands in for a model."""

import os

from trailcheck.guard import Guard
from trailcheck.sdk import start

start("shop")
guard = Guard(os.environ.get("TRAILCHECK_URL", "http://127.0.0.1:4318"), service="shop")

REQUEST = "Refund orders A-1001 and A-1002."
ANSWER = "I have dealt with both orders."

# Each reply is a list of calls, as (id, tool, arguments).
REPLIES: list[list[tuple[str, str, dict[str, object]]]] = [
    [("call-1", "issue_refund", {"order_id": "A-1001", "amount": 40})],  # The guard refuses this,
    [("call-2", "get_order", {"order_id": "A-1001"}), ("call-3", "get_order", {"order_id": "A-1002"})],
    [
        ("call-4", "issue_refund", {"order_id": "A-1001", "amount": 40}),  # allows this,
        ("call-5", "issue_refund", {"order_id": "A-1002", "amount": 500}),  # and holds this for a person.
    ],
]


def get_order(order_id: str) -> dict[str, str]:
    """Looks an order up."""
    return {"order_id": order_id, "status": "delivered"}


def issue_refund(order_id: str, amount: int) -> dict[str, str]:
    """Refunds an order."""
    print(f"Refunded {order_id}: ${amount}\n", end="")
    return {"refunded": order_id}


def person_approves(reason: object) -> bool:
    return input(f"{reason}\nApprove? [y/n]\n") == "y"
