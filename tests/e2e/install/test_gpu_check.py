"""The gpu-check bundle, made once and then moved."""

import shutil
from pathlib import Path

import pytest
from harness import MIB, ROOT, SIMGPU, Sandbox, prerequisite


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("bundle"))
    del box.env["LD_LIBRARY_PATH"]
    box.run(ROOT / "scripts/gpu-check", "made", env={"VRAMTRACE_CACHE": prerequisite("CACHE")})
    return (box.folder / "made").rename(box.folder / "moved here")


@pytest.mark.pytorch
def test_the_bundle_is_small_and_passes_on_the_simulated_gpu(box, bundle):
    assert sum(path.stat().st_size for path in bundle.rglob("*")) < 50 * MIB
    python = box.folder / "python"
    interpreter = Path(prerequisite("OLDER_TORCH"), "bin/python")
    python.write_text(f'#!/bin/sh\nexec "{SIMGPU}/with-simgpu" --torch 12 "{interpreter}" "$@"\n')
    python.chmod(0o755)
    # It stands for the machine's own cuBLAS.
    (box.folder / "libcublas.so.12").symlink_to(SIMGPU / "libcublas.so.12")
    env = {"PYTHON": str(python), "OUT": ".", "LD_LIBRARY_PATH": str(box.folder)}
    table = box.run(bundle / "run", "--simulated", env=env).stdout
    assert table.endswith("gpu-check: 60 passed, 0 failed, 0 skipped\n")


def test_the_bundle_fails_when_allocations_go_unseen(box, bundle):
    broken = shutil.copytree(bundle, box.folder / "broken")
    box.run("cc", "-shared", "-x", "c", "/dev/null", "-o", broken / "lib/libvramtrace.so")
    env = {"PYTHON": "false", "OUT": "."}
    table = box.run(broken / "run", "--simulated", env=env, status=1).stdout
    assert table.endswith("gpu-check: 0 passed, 54 failed, 6 skipped\n")
