import pytest

from relay import Relay
from rig import BINARY
from workers import LANGUAGES, PACKAGES, Service


@pytest.fixture
def service(rig):
    return Service(rig, f"sqlite:{rig.dir}/records.db")


@pytest.fixture
def relay(service):
    made = Relay(service.port)
    yield made
    made.close()


@pytest.fixture(params=LANGUAGES)
def language(request):
    return request.param


@pytest.fixture(params=PACKAGES)
def package(request):
    """A language that reaches its store through the claims service."""
    return request.param


@pytest.fixture
def in_process(monkeypatch):
    """The Python package's default client, as a user's tests get it: with no program."""
    import onceguard.testing
    monkeypatch.delenv("ONCEGUARD_BINARY", raising=False)
    with onceguard.testing.serve():
        yield


@pytest.fixture
def on_service():
    import onceguard.testing
    with onceguard.testing.serve(BINARY):
        yield


@pytest.fixture(params=["in_process", "on_service"])
def either_way(request):
    request.getfixturevalue(request.param)
