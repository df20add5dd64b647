"""Fixtures and hooks for all end-to-end tests."""

import signal
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import PRODUCT, Sandbox, eventually  # noqa: E402

# Only a sanitized build has this folder. Each of its processes writes its findings there.
SANITIZER_REPORTS = PRODUCT / "sanitizer-reports"


def pytest_addoption(parser):
    parser.addoption(
        "--list-keywords",
        type=Path,
        metavar="FILE",
        help="write the selected tests' folders, files and markers, so that scripts/test "
        "installs only what they need",
    )


def pytest_configure():
    """Traced programs must not inherit signals that `nohup` or `&` has set to be ignored.

    A handler that does nothing protects pytest as well, and exec resets it to the default.
    """
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(items):
    """The longest files start first, so that no core waits for one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("install", "pytorch"))


def pytest_collection_finish(session):
    if file := session.config.getoption("--list-keywords"):
        words = set()
        for item in session.items:
            words |= {item.path.parent.name, item.path.stem}
            words |= {marker.name for marker in item.iter_markers()}
        file.write_text("".join(f"{word}\n" for word in sorted(words)))


@pytest.fixture(scope="session")
def known_reports():
    return set(SANITIZER_REPORTS.glob("*"))


@pytest.fixture(autouse=True)
def _no_sanitizer_finding(known_reports, tmp_path):
    """Fails a test if a sanitizer reports during it. In parallel, another test may fail too."""
    yield
    if not SANITIZER_REPORTS.exists():
        return
    # A collector outlives its program, and leaks are reported at exit.
    eventually(lambda: not Sandbox(tmp_path).collectors())
    findings = []
    for report in sorted(set(SANITIZER_REPORTS.glob("*")) - known_reports):
        text = report.read_text(errors="replace")
        # The runtimes also log mere notes, such as that a killed process could not be inspected.
        if "Sanitizer" in text or "runtime error" in text:
            known_reports.add(report)
            findings.append(f"{report}:\n{text}")
    if findings:
        pytest.fail("\n".join(["A sanitizer reported in this test.", *findings]), pytrace=False)


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path)


@pytest.fixture(params=["launcher", "preload"])
def how(request):
    return request.param
