"""MCP messages as a client sends them, and answers as a server does."""
import json

from upstream import answer

EVENT_STREAM = ("Content-Type", "text/event-stream")
PROGRESS = {"jsonrpc": "2.0", "method": "notifications/progress",
            "params": {"progressToken": 1, "progress": 1}}


def event(message, line_end="\n"):
    return f"event: message\ndata: {json.dumps(message)}\n\n".replace("\n", line_end).encode()


def result(call_id, text="charged", **more):
    return {"jsonrpc": "2.0", "id": call_id,
            "result": {"content": [{"type": "text", "text": text}], **more}}


def error(call_id, code, message="no"):
    return {"jsonrpc": "2.0", "id": call_id, "error": {"code": code, "message": message}}


def events(*messages, headers=()):
    """A step that answers with one whole stream."""
    return answer(200, b"".join(map(event, messages)), [EVENT_STREAM, *headers])


def stream(*pieces):
    """A step that sends bytes as chunks and waits for threading events. It never ends the body."""
    def step(peer, request, run):
        peer.send(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
                  b"Transfer-Encoding: chunked\r\n\r\n")
        for piece in pieces:
            if piece is None:
                peer.hang_up()
            elif isinstance(piece, bytes):
                peer.send(b"%x\r\n%b\r\n" % (len(piece), piece))
            else:
                piece.wait(60)
    return step


def numbered(after=None):
    """A step that answers a tool call with "run N", and accepts any other message."""
    def step(peer, request, run):
        message = json.loads(request.body or "{}")
        if after is not None and message.get("method") == "tools/call":
            after.wait(60)
        reply = events(result(message["id"], f"run {run}")) if "id" in message else answer(202, b"")
        reply(peer, request, run)
    return step


def tool_call(call_id, arguments=None, tool="charge", meta=None, **params):
    return {"jsonrpc": "2.0", "id": call_id, "method": "tools/call",
            "params": {"name": tool, "arguments": arguments or {"order": "A-1"},
                       "_meta": {"progressToken": call_id} | (meta or {}), **params}}


def send(gateway, message, session="s1", user="ada", headers=None, method="POST"):
    usual = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream",
             "Authorization": user and f"Bearer {user}", "Mcp-Session-Id": session}
    return gateway.send(method, "/mcp", message, usual | (headers or {}))


def messages_in(reply):
    if not reply.headers["Content-Type"].startswith("text/event-stream"):
        return [reply.json()]
    return [json.loads(line[5:]) for line in reply.body.splitlines() if line.startswith(b"data:")]


def texts_of(reply):
    return [block["text"] for block in messages_in(reply)[-1]["result"]["content"]]
