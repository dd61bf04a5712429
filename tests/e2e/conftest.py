import os

import pytest

from rig import BUILD, Rig

# Otherwise grpcio starts threads in each forked child, which meet the signals and limits that a
# test sets before the exec.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"


def pytest_configure(config):
    config.addinivalue_line("markers", "release_only: means nothing on a sanitizer build")


def pytest_collection_modifyitems(config, items):
    if BUILD.name != "release":
        config.hook.pytest_deselected(
            items=[item for item in items if item.get_closest_marker("release_only")])
        items[:] = [item for item in items if not item.get_closest_marker("release_only")]


@pytest.fixture
def rig(tmp_path):
    """A rig whose gateways use the memory store."""
    made = Rig(tmp_path)
    yield made
    made.close()


@pytest.fixture(params=["sqlite", "redis"])
def shared_rig(request, rig):
    """A rig on each store that several processes can share."""
    rig.store_kind = request.param
    return rig
