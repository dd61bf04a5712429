"""A Temporal worker whose charge activity charges once, even if the worker dies inside it.

    ONCEGUARD_STORE=sqlite:onceguard.db python with_temporal.py 127.0.0.1:7233
    temporal workflow execute --task-queue shop --type Checkout --input '"A-1"'
"""
import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import Worker

# Temporal imports this file again for each workflow, in a sandbox.
with workflow.unsafe.imports_passed_through():
    import provider
    from onceguard import Finding, Guard, Question, once


def ask_the_provider(question: Question) -> Finding:
    charge_id = provider.find_charge(question.key)
    return Finding.done(charge_id) if charge_id else Finding.none()


@activity.defn
@once(Guard("charges", on_unknown=ask_the_provider), key="{order}")
def charge(order: str) -> str:
    return provider.charge(order)


@workflow.defn
class Checkout:
    @workflow.run
    async def run(self, order: str) -> str:
        charge_id = await workflow.execute_activity(
            charge, order, start_to_close_timeout=timedelta(seconds=5))
        return f"paid with {charge_id}"


async def main(address: str) -> None:
    await Worker(await Client.connect(address), task_queue="shop", workflows=[Checkout],
                 activities=[charge], activity_executor=ThreadPoolExecutor(100)).run()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
