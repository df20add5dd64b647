"""A sanitizer's finding in a collector fails the test that started it.

These cause a finding, so they must not run beside other tests of the sanitized builds.
"""

import sys

import pytest
from harness import BUILD, ROOT

pytestmark = pytest.mark.sanitizers

# Its own assertions hold: the program does not notice that its collector has crashed.
TEST = """
import os, signal
from harness import PROGRAMS, eventually, prefix

def test_inner(box):
    with box.start(*prefix("preload"), PROGRAMS / "bursts") as program:
        box.burst(program, 10)
        [collector] = eventually(box.collectors)
        assert os.readlink(f"/proc/{collector}/fd/2") == "/dev/null"
        eventually(lambda: box.files("*.vrt"))
        if os.environ["CRASH"]:
            os.kill(collector, signal.SIGSEGV)
        assert program.communicate() == ("", "")
    assert program.returncode == 0
"""


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_finding_that_reaches_no_stderr_fails_its_test(box, sanitizer):
    build = BUILD / f"sanitize-{sanitizer}"
    for name in "conftest.py", "harness.py":
        (box.folder / name).symlink_to(ROOT / "tests/e2e" / name)
    (box.folder / "test_inner.py").write_text(TEST)
    box.env["VRAMTRACE_TEST_BUILD"] = str(build)
    command = sys.executable, "-m", "pytest", "-q", "--basetemp=inner", "test_inner.py"

    assert "1 passed in" in box.run(*command, env={"CRASH": ""}).stdout
    output = box.run(*command, env={"CRASH": "1"}, status=1).stdout
    assert "1 passed, 1 error in" in output
    assert f"{sanitizer.title()}Sanitizer: SEGV" in output
