"""`onceguard explain` says of saved requests what the gateway does with them."""
import pytest

CONFIG = """
upstream: http://127.0.0.1:9
routes:
  - {match: POST /orders, name: orders, mode: replay}
  - {match: POST /comments, name: comments, mode: debounce, ignore: ["json:/at"]}
"""
ORDER = """POST /orders HTTP/1.1
Authorization: Bearer secret-token
Idempotency-Key: secret-key
Content-Type: application/json

{"sku": "secret-tea", "count": 1}
"""
COMMENT = ORDER.replace("/orders", "/comments")
MULTIPART = '--b\r\nContent-Disposition: form-data; name="text"\r\n\r\nhello\r\n--b--\r\n'


def explain(rig, *requests, flags=()):
    (rig.dir / "config.yaml").write_text(CONFIG)
    names = ["a.http", "b.http"][:len(requests)]
    for name, request in zip(names, requests):
        (rig.dir / name).write_bytes(request.encode() if isinstance(request, str) else request)
    return rig.run("explain", "--config", "config.yaml", *flags, *names)


@pytest.mark.parametrize("first, second, verdict", [
    (ORDER, ORDER.replace('"count": 1', '"count":1'), "The same: within 1d of the first, the "
                                                      "second is replayed."),
    (ORDER, ORDER.replace(": 1}", ": 2}"), "key_reused. content json:/count differs"),
    (ORDER, ORDER.replace("-token", "-other"), "both run. caller header:Authorization differs"),
    (ORDER, ORDER.replace("-key", "-other"), "both run. key header:Idempotency-Key differs"),
    (ORDER, COMMENT, "they match different routes."),
    (ORDER, ORDER.replace("POST", "GET"), "b.http has no record."),
    (COMMENT, COMMENT.replace("{", '{"at": 5, '), "the second is a duplicate."),
    (COMMENT, COMMENT.replace("{", '{"nonce": 5, '), "content json:/nonce is only in b.http"),
])
def test_two_requests_are_compared_without_showing_values(rig, first, second, verdict):
    result = explain(rig, first, second)
    assert " ".join(result.stdout.split()).endswith(verdict)
    assert result.returncode == 0 and "secret" not in result.stdout + result.stderr


def test_it_says_why_a_request_has_no_record(rig):
    output = explain(rig, ORDER.replace("Idempotency-Key", "Other")).stdout
    assert "unprotected: header:Idempotency-Key is missing" in output


def test_callers_without_credentials_differ_by_address(rig):
    request = "POST /comments\n\nhello"
    output = explain(rig, request, request, flags=["--peer", "10.0.0.1", "--peer", "10.0.0.2"])
    assert output.stdout.split()[-3:] == ["caller", "ip", "differs"]
    assert "--peer" in explain(rig, request, flags=["--peer", "localhost"]).stderr


@pytest.mark.parametrize("content_type, body", [
    ("application/x-www-form-urlencoded", "a=1&b=2"),
    ("text/plain", "one\ntwo"),
    ("multipart/form-data; boundary=b", MULTIPART),
], ids=["form", "text", "multipart"])
def test_every_way_of_saving_gives_the_gateways_id(rig, content_type, body):
    gateway = rig.gateway(rig.upstream(), match="POST /comments", name="comments", mode="debounce")
    record = gateway.post(target="/comments?x=1", body=body,
                          headers={"Content-Type": content_type}).headers["Onceguard-Key"]
    head = f"POST /comments?x=1 HTTP/1.1\nAuthorization: Bearer ada\nContent-Type: {content_type}\n"
    typed = f"{head}\n{body}\n".replace("\r", "")
    counted = typed.replace("\n", f"\nContent-Length: {len(body)}\n", 1)
    on_the_wire = head.replace("\n", "\r\n")
    for saved in [
        typed,
        typed + " \n" * ("urlencoded" in content_type),
        counted,
        "\ufeff" + typed.replace("\n", "\r\n"),
        "\ufeff" + counted.replace("\n", "\r\n"),
        typed.replace("/comments?x=1 HTTP/1.1", "https://shop.example/comments?x=1"),
        f"{on_the_wire}Content-Length: {len(body)}\r\n\r\n{body}",
        f"{on_the_wire}Transfer-Encoding: chunked\r\n\r\n{len(body):x}\r\n{body}\r\n0\r\n\r\n",
    ]:
        result = explain(rig, saved)
        assert record in result.stdout and result.stderr == "", saved


@pytest.mark.parametrize("saved, cause", [
    ("", "a.http:1: expected a request line"),
    ('{"sku": "tea"}', "a.http:1: expected a request line"),
    ('POST /orders\nHost: shop\n{"sku": "tea"}', "a.http:3: expected a header"),
    (ORDER.encode("utf-16"), "save the file as UTF-8"),
    ("POST /orders HTTP/1.1\rHost: shop\r\r{}", "a.http:1: its lines end with a bare CR"),
], ids=["empty", "only a body", "no empty line", "UTF-16", "CR"])
def test_a_bad_file_is_named_with_its_line(rig, saved, cause):
    result = explain(rig, saved)
    assert result.returncode == 2 and cause in result.stderr
