from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from rig import Rig


@pytest.fixture
def rig(tmp_path: Path) -> Iterator[Any]:
    made = Rig(tmp_path, "sqlite")
    yield made
    made.close()
