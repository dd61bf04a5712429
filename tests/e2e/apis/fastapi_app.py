"""Writes FastAPI's document of a small API to standard output."""
import json
from typing import Optional

from fastapi import FastAPI, Header
from pydantic import BaseModel

app = FastAPI(servers=[{"url": "/shop"}])


class Order(BaseModel):
    sku: str
    sent_at: Optional[int] = None


class Transfer(BaseModel):
    idempotency_key: str


@app.post("/orders")
def order(order: Order, idempotency_key: str = Header()): ...


@app.post("/orders/{order_id}/pay")
def pay(order_id: int, idempotency_key: Optional[str] = Header(None)): ...


@app.post("/transfers/")
def transfer(transfer: Transfer): ...


@app.post("/refunds")
def refund(order: Order): ...


@app.put("/orders/{order_id}")
def replace(order_id: int, order: Order): ...


@app.get("/orders")
def orders(): ...


print(json.dumps(app.openapi(), separators=(",", ":")))
