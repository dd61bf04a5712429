"""Stands for a payment provider that charges for every request, and writes ledger.txt."""
from pathlib import Path
from uuid import uuid4

LEDGER = Path("ledger.txt")


def charge(order: str) -> str:
    """Returns the charge's id."""
    with LEDGER.open("a", encoding="utf-8") as ledger:
        print(charge_id := uuid4().hex, order, file=ledger)
    return charge_id


def find_charge(order: str) -> str | None:
    lines = LEDGER.read_text(encoding="utf-8").splitlines() if LEDGER.exists() else []
    return {line.partition(" ")[2]: line.partition(" ")[0] for line in lines}.get(order)
