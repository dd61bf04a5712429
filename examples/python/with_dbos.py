"""A DBOS workflow whose charge step charges once, even if its process dies inside the step.

    ONCEGUARD_STORE=sqlite:onceguard.db python with_dbos.py A-1
"""
import sys

from dbos import DBOS, SetWorkflowID

import provider
from onceguard import Finding, Guard, Question, once


def ask_the_provider(question: Question) -> Finding:
    charge_id = provider.find_charge(question.key)
    return Finding.done(charge_id) if charge_id else Finding.none()


@DBOS.step(retries_allowed=True, max_attempts=10)
@once(Guard("charges", wait=30, on_unknown=ask_the_provider), key="{order}")
def charge(order: str) -> str:
    return provider.charge(order)


@DBOS.workflow()
def checkout(order: str) -> str:
    return f"paid with {charge(order)}"


if __name__ == "__main__":
    DBOS(config={"name": "shop", "system_database_url": "sqlite:///dbos.db"})
    DBOS.launch()
    with SetWorkflowID(sys.argv[1]):
        print(DBOS.start_workflow(checkout, sys.argv[1]).get_result())
    DBOS.destroy()
