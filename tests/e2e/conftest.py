import pytest

pytest.register_assert_rewrite("harness")

from harness import Sandbox  # noqa: E402


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path)


@pytest.fixture(params=["launcher", "preload"])
def how(request):
    return request.param
