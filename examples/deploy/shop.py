"""A FastAPI shop with no protection of its own: uvicorn shop:app

Each POST does its work anew, and GET /runs says how often any has.
"""
import asyncio
from typing import Optional

from fastapi import FastAPI, Header
from pydantic import BaseModel

app = FastAPI()
done: list[str] = []


class Order(BaseModel):
    sku: str
    count: int


class Payment(BaseModel):
    cents: int
    sent_at: int


async def work(kind: str) -> dict[str, int]:
    await asyncio.sleep(0.05)
    done.append(kind)
    return {"id": len(done)}


@app.post("/orders", status_code=201)
async def order(order: Order, idempotency_key: Optional[str] = Header(None)) -> dict[str, int]:
    return await work("order")


@app.post("/orders/{order_id}/pay")
async def pay(order_id: int, payment: Payment) -> dict[str, int]:
    return await work("payment")


@app.post("/refunds")
async def refund(payment: Payment) -> dict[str, int]:
    return await work("refund")


@app.get("/runs")
async def runs() -> int:
    return len(done)
