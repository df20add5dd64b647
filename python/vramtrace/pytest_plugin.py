"""The pytest plugin. `@pytest.mark.limit_gpu_memory("2 GiB")` fails a test that needs more."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest

from . import _client, _shim, _start, _torch
from ._errors import Error

_MARKER = "limit_gpu_memory"
_FAILURE = "_vramtrace_failure"


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        f"{_MARKER}(limit, device=None): fail if what the test allocates on one GPU peaks above "
        "a size such as '2 GiB'",
    )


def _read(marker: pytest.Mark) -> dict[str, object]:
    def arguments(limit: object, device: object = None) -> dict[str, object]:
        return {"limit": str(limit), "device": _torch.device_name(device)}

    try:
        return arguments(*marker.args, **marker.kwargs)
    except TypeError:
        raise Error("it takes a size such as '2 GiB', and optionally a device") from None


def _verdict(limit: dict[str, object]) -> str:
    """Why the test fails its limit, or "" if it passes."""
    answer = _client.ask("end_limit", **limit)
    if answer["lost_events"] and not answer["text"]:
        return "events were lost for lack of room, so the peak is not known"
    if not answer["text"] or not answer.get("knows_keepers"):
        return str(answer["text"])
    _shim.find_keepers()
    return f"{answer['text']}{_client.ask('keepers')['text']}"


# pytest loads this plugin wherever vramtrace is installed, even if no test uses it. So it uses
# `hookwrapper`, which every version of pytest knows, and not the newer `wrapper`.
@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, None]:
    marker = item.get_closest_marker(_MARKER)
    limit, failure = None, ""
    try:
        if marker is not None:
            wanted = {**_read(marker), "watch": _client.new_number()}
            _start.start()
            _client.ask("begin_limit", **wanted)
            limit = wanted
    except Error as error:
        failure = str(error)
    yield
    try:
        failure = failure if limit is None else _verdict(limit)
    except Error as error:
        failure = str(error)
    setattr(item, _FAILURE, failure and f"{_MARKER}: {failure.rstrip()}")


# The failure is set before pytest builds the report, so xfail and reruns treat it like any other.
@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> None:
    failure = getattr(item, _FAILURE, "")
    if call.when == "call" and call.excinfo is None and failure:
        try:
            pytest.fail(failure, pytrace=False)
        except pytest.fail.Exception:
            call.excinfo = pytest.ExceptionInfo.from_current()
