import pytest

from .running import stop_servers


@pytest.fixture(scope="package", autouse=True)
def _servers():
    """Each holds a TensorFlow, whose memory the later tests can use."""
    yield
    stop_servers()
