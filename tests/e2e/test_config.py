"""What `check` and `serve` say about a config. tests/config has each single error."""
import os

import pytest

SOUND = "upstream: http://127.0.0.1:9\nroutes:\n  - {match: POST /a, name: a, mode: replay}\n"


@pytest.mark.parametrize("command", [["check"], ["check", "--config"], ["serve", "--config"]])
def test_an_error_names_file_line_setting_and_cause(rig, command):
    (rig.dir / "c.yaml").write_text(SOUND + "  - match: POST /b\n    windw: 5s\n")
    result = rig.run(*command, "c.yaml")
    assert result.returncode == 2
    assert "c.yaml:5: routes[1].windw: unknown setting; did you mean `window`?" in result.stderr


def test_advice_is_no_error(rig):
    (rig.dir / "c.yaml").write_text(SOUND.replace("name: a", "caller: none"))
    result = rig.run("check", "c.yaml")
    said = result.stdout + result.stderr
    assert result.returncode == 0
    assert "c.yaml:3: routes[0].caller" in said


def test_secrets_come_from_the_environment_and_are_not_shown(rig):
    (rig.dir / "c.yaml").write_text(SOUND + "store: redis://:${PASSWORD}@127.0.0.1:9\n")
    result = rig.run("check", "c.yaml", env=os.environ | {"PASSWORD": "p@ss: #word"})
    assert result.returncode == 0
    assert "#word" not in result.stdout + result.stderr


def test_a_bad_message_file_names_its_own_line(rig):
    (rig.dir / "c.yaml").write_text(SOUND + "messages: {directory: .}\n")
    (rig.dir / "messages_zh_CN.properties").write_bytes("a=b\nc=重复\n".encode("gbk"))
    result = rig.run("check", "c.yaml")
    assert result.returncode == 2
    assert "messages_zh_CN.properties:2: this is not UTF-8" in result.stderr


@pytest.mark.parametrize("name, cause", [("absent.yaml", "No such file"), (".", "Is a directory")])
def test_a_file_that_cannot_be_read_says_why(rig, name, cause):
    result = rig.run("check", name)
    assert result.returncode == 2 and cause in result.stderr


@pytest.mark.parametrize("routes, line, cause", [
    ("  -\tmatch: POST /a\n    mode: replay\n", 3, "not tabs"),
    ("  - match: POST /a\n\tmode: replay\n", 4, "not tabs"),
    ("  - match: POST /a\n\xa0\xa0\xa0\xa0mode: replay\n", 4, "no-break space"),
    ("  - match:\xa0POST /a\n    mode: replay\n", 4, "no-break space"),
    ("  -\xa0match: POST /a\n", 3, "no-break space"),
    ("  - match: POST /a\n    mode:\xa0replay\n", 4, "no-break space"),
    ("  - {match: POST /a,\xa0mode: replay}\n", 3, "no-break space"),
    ("  - {match: POST /a, mode: replay, name: orders\xa0}\n", 3, "no-break space"),
    ("  - match: POST /a\n\u3000\u3000mode: replay\n", 4, "full-width space")])
def test_a_space_that_is_none_is_named(rig, routes, line, cause):
    file = rig.dir / "pasted.yaml"
    file.write_text("upstream: http://127.0.0.1:9000\nroutes:\n" + routes)
    result = rig.run("check", file)
    assert result.returncode == 2 and f"pasted.yaml:{line}: " in result.stderr, result.stderr
    assert cause in result.stderr
