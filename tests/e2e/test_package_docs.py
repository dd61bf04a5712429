"""The Spring pages quote their code from the files that clients/test.sh builds and runs."""
import pytest

from rig import ROOT
from test_docs import BLOCK, unindented

SUFFIXES = ("java", "xml", "yml", "sql")


@pytest.mark.release_only
@pytest.mark.parametrize("page", ["recipes/spring.md", "recipes/spring.zh-CN.md",
                                  "recipes/spring-listeners.md",
                                  "recipes/spring-listeners.zh-CN.md", "reference/packages.md"])
def test_code_is_quoted_from_a_tested_file(page):
    sources = [unindented(path.read_text())
               for folder in ("examples/spring", "tests/java", "tests/java-brokers",
                              "tests/java-hosts")
               for suffix in SUFFIXES for path in (ROOT / folder).rglob(f"*.{suffix}")]
    blocks = [code for language, code in BLOCK.findall((ROOT / "docs" / page).read_text())
              if language in SUFFIXES]
    assert blocks
    for block in blocks:
        assert any(unindented(block) in source for source in sources), block
