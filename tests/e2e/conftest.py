import signal

import pytest

pytest.register_assert_rewrite("harness")

from harness import Sandbox  # noqa: E402

# These compile for minutes. Begun last, one would keep the run going while the other cores idle.
FIRST = ("test_install.py", "test_macos.py", "test_aarch64.py")


def pytest_configure():
    """Programs would inherit what `nohup` or `&` ignores, but exec resets a handler."""
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in FIRST)


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path)


@pytest.fixture(params=["launcher", "preload"])
def how(request):
    return request.param
