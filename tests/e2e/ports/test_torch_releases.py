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
    "counters": ("pytorch/test_torch.py", "transformer and not cpu and not convnet"),
    "allocator modes": ("pytorch/test_torch_modes.py", "OLDER"),
    "operators": ("pytorch/test_operators.py", "forward_line"),
    "categories and modules": ("categories/test_categories.py", "not tracing and not dead_one"),
    "keepers": ("keepers/test_each_release.py", "OLDER"),
}


@pytest.fixture(scope="module", params=RELEASES)
def environment(request, tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("release"))
    command = ROOT / "scripts/lib/torch_release.sh", "environment", request.param
    try:
        box.run(*command, env={"VRAMTRACE_CACHE": prerequisite("CACHE")})
        yield box.folder / "environment"
    finally:
        shutil.rmtree(box.folder)


@pytest.mark.parametrize("feature", FEATURES)
def test_the_feature_is_exact(box, environment, feature):
    file, names = FEATURES[feature]
    pytest_command = sys.executable, "-B", "-m", "pytest", "-q", "--tb=short", "--basetemp=cases"
    chosen = ROOT / "tests/e2e" / file, "-k", f"OLDER_TORCH and {names}"
    box.run(*pytest_command, *chosen, env={"OLDER_TORCH": str(environment)})
