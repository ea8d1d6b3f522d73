"""One private daemon with an empty store for the whole session, and no falling back."""

import os
import tempfile
from collections.abc import Iterator

import pytest

pytest.register_assert_rewrite("harness")

from harness import daemon_environment, stop_daemon  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def session_daemon() -> Iterator[None]:
    """The first call starts the daemon, unless PIJIT_TEST_SOCKET names one that is running."""
    with tempfile.TemporaryDirectory(prefix="pijit-") as folder:
        os.environ.update(daemon_environment(folder))
        if shared := os.environ.get("PIJIT_TEST_SOCKET"):
            os.environ["PIJIT_SOCKET"] = shared
        yield
        if not shared:
            stop_daemon(os.environ)


@pytest.fixture
def own_daemon() -> Iterator[dict[str, str]]:
    """The environment for child processes that need a daemon and a store to themselves."""
    with tempfile.TemporaryDirectory(prefix="pijit-") as folder:
        environment = os.environ | daemon_environment(folder)
        yield environment
        stop_daemon(environment)
