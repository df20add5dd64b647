"""The gpu-check bundle, made once and then moved."""

import re
import shutil
from pathlib import Path

import pytest
from harness import MIB, ROOT, Sandbox, prerequisite

# For the simulated cuBLAS.
pytestmark = pytest.mark.pytorch

ROW = re.compile(r"^(\S.*?) +\d+ s  (pass|FAIL|not run)(?:: (.*))?$", re.MULTILINE)
NOT_SIMULATED = {
    "cudnn.benchmark on a full device is no error",
    "an imported multicast handle",
    "CuPy's pool",
    "JAX's arena",
}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("bundle"))
    del box.env["LD_LIBRARY_PATH"]
    box.run(ROOT / "scripts/gpu-check", "made", env={"VRAMTRACE_CACHE": prerequisite("CACHE")})
    return (box.folder / "made").rename(box.folder / "moved here")


@pytest.fixture
def broken(box, bundle):
    return shutil.copytree(bundle, box.folder / "broken")


def check(box, bundle, *options, status, **env):
    """Returns each case's verdict, and the report."""
    del box.env["LD_LIBRARY_PATH"]
    env = {"PYTHON": str(Path(prerequisite("NEWEST_TORCH"), "bin/python")), "OUT": "."} | env
    table = box.run(bundle / "run", "--simulated", *options, env=env, status=status).stdout
    [report] = box.folder.glob("gpu-check.*/report.txt")
    assert ROW.findall(report.read_text()) == ROW.findall(table)
    return {title: verdict for title, verdict, _ in ROW.findall(table)}, report.read_text()


def test_the_bundle_is_small_and_passes_on_the_simulated_gpu(box, bundle):
    assert sum(path.stat().st_size for path in bundle.rglob("*")) < 50 * MIB
    verdicts, report = check(box, bundle, status=0)
    assert {title for title in verdicts if verdicts[title] != "pass"} == NOT_SIMULATED
    assert len(verdicts) == 83
    assert "    used with a context alone: " in report
    assert "    cuMemAlloc of too much: 2\n" in report


@pytest.mark.other_frameworks
@pytest.mark.parametrize(
    ("release", "title"), [("cupy-14.2.0", "CuPy's pool"), ("jax-0.12.1", "JAX's arena")]
)
def test_the_cases_of_other_frameworks_pass_with_their_pythons(box, bundle, release, title):
    python = str(Path(prerequisite("CACHE"), release, "bin/python"))
    assert check(box, bundle, "--only", title, status=0, PYTHON=python)[0] == {title: "pass"}


def test_the_bundle_fails_when_allocations_go_unseen(box, broken):
    box.run("cc", "-shared", "-x", "c", "/dev/null", "-o", broken / "lib/libvramtrace.so")
    verdicts, _ = check(box, broken, status=1, PYTHON="false")
    passed = [title for title in verdicts if verdicts[title] == "pass"]
    assert passed == ["info leaves out the reserve, as nvidia-smi does"]


@pytest.mark.parametrize(
    ("hook", "title"),
    [
        ("cuMemAlloc_v2", "driver API, linked"),
        ("reportMemoryUsageToProfiler", "PyTorch's counters, convnet"),
        ("SavedVariableC1", "categories, modules and operators"),
        ("translate_exception_to_python", "PyTorch out of memory: the cause and the keeper"),
    ],
)
def test_a_case_fails_when_its_hook_is_disabled(box, broken, hook, title):
    shim = broken / "lib/libvramtrace.so"
    shim.write_bytes(shim.read_bytes().replace(hook.encode(), hook.upper().encode()))
    verdicts, _ = check(box, broken, "--only", f"^{title}$|^pools, HIP 6", status=1)
    assert verdicts == {title: "FAIL", "pools, HIP 6": "pass"}


def test_it_goes_on_after_a_crash_and_a_hang(box, broken):
    for program, body in ("odd_stacks", "for (;;) pause();"), ("many_threads", "raise(SIGSEGV);"):
        source = box.folder / "program.c"
        source.write_text(f"#include <signal.h>\n#include <unistd.h>\nint main() {{ {body} }}")
        box.run("cc", source, "-o", broken / "programs" / program)
    options = "--only", "alloca, signal|8 threads|kill -9"
    verdicts, report = check(box, broken, *options, status=1, PYTHON="false", CHECK_SECONDS="5")
    assert list(verdicts.values()) == ["FAIL", "FAIL", "pass"]
    assert report.count("it hung") == 1
    box.run("pgrep", "-f", broken / "programs/odd_stacks", status=1)


def test_cases_that_get_no_time_are_no_success(box, bundle):
    verdicts, report = check(box, bundle, "--minutes", 0, status=3, PYTHON="false")
    assert set(verdicts.values()) == {"not run"}
    assert "not run: out of time" in report
