"""How answers are judged, replayed in another encoding, and refused in the user's words."""
import gzip
import subprocess
import zlib

import brotli
import pytest

from upstream import answer

CODERS = {
    "gzip": lambda data: gzip.compress(data[:5]) + gzip.compress(data[5:]),
    "deflate": zlib.compress,
    "br": brotli.compress,
    "zstd": lambda data: subprocess.check_output(["zstd", "-c"], input=data),
    "deflate, gzip": lambda data: gzip.compress(zlib.compress(data)[2:-4]),
}


def coded(coding, body):
    headers = [("Content-Encoding", coding), ("ETag", '"v1"'), ("Content-Digest", "sha-256=:x:")]
    return answer(200, body, headers)


def accepting(codings):
    return {"Accept-Encoding": codings}


@pytest.mark.parametrize("coding", CODERS)
def test_a_compressed_answer_is_judged_and_replayed_to_any_client(rig, coding):
    plain = b'{"code":200,"pad":"' + b"x" * 100_000 + b'"}'
    compressed = CODERS[coding](plain)
    upstream = rig.upstream(coded(coding, CODERS[coding](b'{"code":500}')),
                            coded(coding, compressed))
    gateway = rig.gateway(upstream, success={"source": "json:/code", "equals": 200})
    for _ in range(2):
        assert gateway.post("k", headers=accepting(coding)).outcome == "executed"

    for codings in (coding, "*"):
        same = gateway.post("k", headers=accepting(codings))
        assert (same.body, same.headers["ETag"]) == (compressed, '"v1"')
    for codings in ("identity", f"*, {coding};q=0"):
        decoded = gateway.post("k", headers=accepting(codings))
        assert (decoded.outcome, decoded.body) == ("replayed", plain)
        assert decoded.headers["ETag"] == 'W/"v1"'
        assert decoded.headers["Content-Encoding"] is decoded.headers["Content-Digest"] is None
    assert upstream.runs == 2


def test_inflating_stops_at_its_limit_and_at_damage(rig):
    bodies = [gzip.compress(b'{"code":200}'.ljust(2048)), gzip.compress(b'{"code":5}'.ljust(2049)),
              gzip.compress(b'{"code":5}')[:-9]]
    upstream = rig.upstream(*(coded("gzip", body) for body in bodies))
    gateway = rig.gateway(upstream, {"limits": {"inflated_size": "2KiB"}}, profile="ruoyi")
    replays = []
    for key in "abc":
        gateway.post(key, headers=accepting("gzip"))
        replays.append(gateway.post(key))
    assert len(replays[0].body) == 2048
    assert [(replay.headers["Content-Encoding"], replay.body) for replay in replays[1:]] == [
        ("gzip", body) for body in bodies[1:]]
    assert upstream.runs == 3


@pytest.mark.parametrize("equals, good, bad", [
    ("True", b"true", b"false"), ("200.0", b"200", b"500"), ("00000", b'"00000"', b"0"),
    ("OK, done", b'"OK, done"', b'"ok, done"')])
def test_a_success_is_known_however_the_config_spells_it(rig, equals, good, bad):
    upstream = rig.upstream(answer(200, b'{"v":%s}' % bad), answer(200, b'{"v":%s}' % good))
    gateway = rig.gateway(upstream, success={"source": "json:/v", "equals": equals})
    assert [gateway.post("k").outcome for _ in range(3)] == ["executed", "executed", "replayed"]


def test_ruoyi_failures_free_the_key_and_refusals_are_its_envelope(rig):
    upstream = rig.upstream(answer(200, b'{"code":500}'), answer(200, b'{"code":200}'))
    message = '请勿"重复"点击\n</script>'
    gateway = rig.gateway(upstream, mode="debounce", window="1h", profile="ruoyi", message=message)
    assert [gateway.post().json()["code"] for _ in range(2)] == [500, 200]
    refused = gateway.post_until("duplicate")
    assert (refused.status, refused.json()) == (200, {"code": 500, "msg": message, "data": None})
    assert upstream.runs == 2


def test_refusals_come_from_the_users_catalogues(rig):
    (rig.dir / "i18n").mkdir()
    (rig.dir / "i18n/messages.properties").write_bytes(
        "\ufeff# base\r\nrepeat.submit.message=\\u4e0d\\u5141\\u8bb8重复\r\n".encode())
    (rig.dir / "i18n/messages_en_US.properties").write_text("repeat.submit.message = Once only\n")
    gateway = rig.gateway(rig.upstream(),
                          {"messages": {"directory": "i18n", "default_language": "zh-CN"}},
                          mode="business", key="json:/sku", message="{repeat.submit.message}")
    gateway.post()

    def detail(language, **options):
        return gateway.post(headers={"Accept-Language": language}, **options).json()["detail"]
    assert detail(None) == detail("de") == "不允许重复"
    assert detail("de, en;q=0.8, zh;q=0.7") == "Once only"
    assert detail("en", body={}).isascii() and not detail("de", body={}).isascii()
