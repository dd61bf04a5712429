"""The docs stay true: valid config, tested code, and links that lead somewhere."""
import base64
import functools
import hashlib
import os
import re
import subprocess
import textwrap

import pytest

from grpc_shop import compiled
from rig import BUILD, ROOT
from waiting import wait_for

BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.S)
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/*.md"),
                *ROOT.glob("clients/*/*.md")])


def blocks(*languages):
    return [pytest.param(textwrap.dedent(match[2]), id=f"{page.relative_to(ROOT)}-{number}")
            for page in PAGES
            for number, match in enumerate(BLOCK.finditer(page.read_text()))
            if match[1] in languages]


def unindented(text):
    return "\n".join(line.strip() for line in text.splitlines() if line.strip())


@functools.cache
def code_under_test():
    return [unindented(path.read_text()) for folder in ("examples", "tests", "clients")
            for path in (ROOT / folder).rglob("*") if path.suffix in (".cpp", ".hpp", ".py", ".js")]


@pytest.mark.parametrize("block", blocks("yaml"))
def test_config_is_valid(rig, block):
    if not re.search("^upstream:", block, re.M):
        block += "upstream: http://127.0.0.1:9000\n"
    (rig.dir / "onceguard.yaml").write_text(block)
    (rig.dir / "orders.pb").write_bytes(compiled().descriptors)
    # Each is 32 bytes in base64, so that it passes for an encryption key too.
    variables = {name: base64.b64encode(hashlib.sha256(name.encode()).digest()).decode()
                 for name in re.findall(r"\${(\w+)}", block)}
    result = rig.run("check", "onceguard.yaml", env=os.environ | variables)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("block", blocks("cpp", "python", "js"))
def test_code_is_quoted_from_a_tested_file(block):
    assert any(unindented(block) in code for code in code_under_test())


def anchors_of(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall("^#+ (.*)", page.read_text(), re.M)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub("```.*?```", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors_of(target)), (path, anchor)


def test_the_index_lists_every_page():
    docs = ROOT / "docs"
    index = (docs / "README.md").read_text()
    assert [page for page in docs.rglob("*.md")
            if page.name != "README.md" and f"]({page.relative_to(docs)}" not in index] == []


def test_the_demo_shows_a_refusal_and_a_replay(rig):
    demo = rig.spawn(ROOT / "tools/demo.sh", BUILD, "--listen", "127.0.0.1:0", "--debounce", "60s")
    wait_for(lambda: "Ctrl-C" in demo.log_path.read_text() or demo.poll() is not None, "the demo")
    output = demo.log_path.read_text()
    story = "201 executed.*409 .*201 executed.*201 replayed.*made 2 orders"
    assert re.search(story, output, re.S), output
    suggestion = re.search("curl .*", output)[0]
    answers = [subprocess.check_output(suggestion, shell=True) for _ in range(2)]
    assert b"Onceguard-Outcome: replayed" in answers[1]
    console, token = re.search(r"console is at (\S+), with the token (\S+)", output).groups()
    subprocess.run(["curl", "-fsS", "--oauth2-bearer", token, f"{console}/v1/status"], check=True)
    demo.terminate()
    assert demo.wait(30) == 0
