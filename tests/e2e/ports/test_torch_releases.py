"""The minor releases of PyTorch between the two that the other tests use.

Each is installed, takes the older wheel's place in some of those tests, and is deleted.
"""

import shutil
import sys

import pytest
from harness import ROOT, Sandbox, prerequisite

pytestmark = pytest.mark.pytorch

RELEASES = ["2.8.0", "2.9.1", "2.10.0", "2.11.0", "2.12.1", "2.13.0", "2.14.1", "2.15.0"]
FEATURES = {
    "counters": ("pytorch/test_torch.py", "transformer and not cpu"),
    "expandable and pinned": ("pytorch/test_torch_modes.py", "expandable"),
    "operators": ("pytorch/test_operators.py", "forward_line"),
    "categories and modules": ("categories/test_categories.py", "adamw or looped or fsdp2"),
    "keepers": ("keepers/test_each_release.py", "every_way"),
}
# Their host_memory_stats() goes on counting a block that was freed with no stream to wait for.
MISCOUNT_PINNED = ["2.9.1", "2.10.0", "2.11.0", "2.12.1"]


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def environment(release, tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("release"))
    command = ROOT / "scripts/lib/torch_release.sh", "environment", release
    try:
        box.run(*command, env={"VRAMTRACE_CACHE": prerequisite("CACHE")})
        yield box.folder / "environment"
    finally:
        shutil.rmtree(box.folder)


@pytest.mark.parametrize("feature", FEATURES)
def test_the_feature_is_exact(box, release, environment, feature):
    file, names = FEATURES[feature]
    if release in MISCOUNT_PINNED:
        names = f"({names}) and not test_pinned_bytes"
    pytest_command = sys.executable, "-B", "-m", "pytest", "-q", "--tb=short", "--basetemp=cases"
    chosen = ROOT / "tests/e2e" / file, "-k", f"OLDER_TORCH and ({names})"
    box.run(*pytest_command, *chosen, env={"OLDER_TORCH": str(environment)})
