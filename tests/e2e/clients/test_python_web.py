"""Guarded routes of FastAPI and Flask. Django's are in test_python_django.py."""
import flask
import httpx
import pytest
from fastapi import Depends, FastAPI, HTTPException, Response
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.testclient import TestClient

from onceguard import OutcomeUnknown, Refused, once

pytestmark = pytest.mark.usefixtures("either_way")


def twice(client, path):
    """Returns the first answer and the second."""
    return [(answer.status_code, answer.text, sorted(answer.headers.items()))
            for answer in (client.post(path), client.post(path))]


@pytest.mark.parametrize("is_async", [False, True])
def test_fastapi(is_async):
    app, runs = FastAPI(), []

    def set_cookie(response: Response):
        response.set_cookie("seen", "1")

    def pay(how: str, status: int, response: Response):
        runs.append((how, status))
        if how == "raise":
            raise HTTPException(status)
        if how == "upstream":
            httpx.Response(status, request=httpx.Request("POST", "http://bank")).raise_for_status()
        if how == "return":
            return JSONResponse({"run": len(runs)}, status, {"X-Receipt": "7"})
        if how == "redirect":
            return RedirectResponse("/paid", status)
        response.status_code = status
        response.headers["Location"] = "/receipts/7"
        return {"status": status}

    async def pay_async(how: str, status: int, response: Response):
        return pay(how, status, response)

    app.post("/{how}/{status}", dependencies=[Depends(set_cookie)])(
        once("g", key="{how}/{status}")(pay_async if is_async else pay))
    app.exception_handler(Refused)(lambda _, error: JSONResponse(error.outcome, 409))
    client = TestClient(app, raise_server_exceptions=False)
    client.follow_redirects = False

    for how, status in ("raise", 402), ("return", 402), ("set", 402):
        first, second = twice(client, f"/{how}/{status}")
        assert first[0] == second[0] == status and runs.count((how, status)) == 2
    for how, status in ("return", 201), ("return", 502), ("set", 201), ("set", 502), (
            "redirect", 303):
        first, second = twice(client, f"/{how}/{status}")
        assert first == second and first[0] == status and runs.count((how, status)) == 1
    for how, status in ("raise", 502), ("upstream", 402):
        assert twice(client, f"/{how}/{status}")[1][:2] == (409, '"outcome_unknown"')
        assert runs.count((how, status)) == 1


def test_only_the_first_caller_gets_the_cookies_that_the_work_set():
    api, site, runs = FastAPI(), flask.Flask("shop"), []

    def log_in(response):
        runs.append(response)
        response.set_cookie("session", "of-ada")
        return response

    @api.post("/{how}")
    @once("g", key="{how}")
    def on_fastapi(how: str, response: Response):
        logged_in = log_in(response if how == "injected" else JSONResponse("paid"))
        return "paid" if how == "injected" else logged_in

    @site.post("/<how>")
    @once("g", key="{how}")
    def on_flask(how):
        return log_in(flask.jsonify("paid"))

    for client, path in ((TestClient(api), "/injected"), (TestClient(api), "/returned"),
                         (site.test_client(), "/flask")):
        first, second = client.post(path), client.post(path)
        assert (second.status_code, second.text) == (200, first.text)
        assert "of-ada" in first.headers["set-cookie"] and "set-cookie" not in second.headers
    assert len(runs) == 3


def test_flask():
    app, runs = flask.Flask("shop"), []
    app.testing = True

    @once("helper", key="{cents}")
    def helper(cents):
        runs.append(cents)
        return "charged", cents

    @app.post("/<how>/<int:status>")
    @once("g", key="{how}/{status}")
    def pay(how, status):
        runs.append((how, status))
        helper(450)
        if how == "abort":
            flask.abort(status)
        body = flask.jsonify(run=len(runs))
        return (body, status) if how == "pair" else flask.make_response(body, status)

    client = app.test_client()
    for how in "abort", "pair", "response":
        assert [answer[0] for answer in twice(client, f"/{how}/404")] == [404, 404]
        assert runs.count((how, 404)) == 2
    for how in "pair", "response":
        first, second = twice(client, f"/{how}/201")
        assert first == second and first[0] == 201 and runs.count((how, 201)) == 1
    with pytest.raises(OutcomeUnknown):
        twice(client, "/abort/502")
    assert runs.count(("abort", 502)) == runs.count(450) == 1
