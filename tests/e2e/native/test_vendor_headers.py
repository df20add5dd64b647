"""The lists of hooks, against the vendors' installed headers."""

import os
import re
from pathlib import Path

import pytest
from harness import ROOT, prerequisite

ROW = re.compile(r"X\((\w+), (\w+), \d(?:, (\d+))?\)")
DECLARATION = re.compile(r"\b(?:CUresult|cudaError_t|hipError_t) (\w+) ?\(([^;{}]*)\) ?;")
TYPEDEF = re.compile(r"\*PFN_(cu\w+?)_v(\d+)(_ptsz)?\)")
MAY_MOVE_MEMORY = re.compile(
    r"[Aa]lloc(?!ation)|Free|Create|Destroy|Release|Retain|[Rr]egister|Import|Open|Close|Map|Unmap"
    r"|Reset|Trim|Load|Unload|Detach|Exit|Reserve|Bind|Unbind|Instantiate|Graph(Launch|Upload)"
)
GIVES_POINTER = re.compile(r"^(void ?\* ?\*|CUdeviceptr ?\*|hipDeviceptr_t ?\*)")

HEADERS = {
    "cuda_driver": ["cuda.h", "cudaTypedefs.h"],
    "cuda_runtime": ["cuda_runtime_api.h"],
    "hip": ["hip/hip_runtime_api.h"],
}
VENDORS = [
    ("cuda_driver", "CUDA12_ROOT"),
    ("cuda_driver", "CUDA13_ROOT"),
    ("cuda_driver", "NEWEST_CUDA_ROOT"),
    ("cuda_runtime", "CUDA12_ROOT"),
    ("cuda_runtime", "CUDA13_ROOT"),
    ("cuda_runtime", "NEWEST_CUDA_ROOT"),
    ("hip", "HIP_ROOT"),
]


def root_of(variable):
    """HIP's headers are the system's, unless HIP_ROOT names those of another release."""
    return os.environ.get(variable, "/usr") if variable == "HIP_ROOT" else prerequisite(variable)


def rows(api):
    text = (ROOT / f"preload/hooks/gpu/{api}.h").read_text()
    return ROW.findall(re.sub(r"\s*\\\n\s*", " ", text))


def stem(name):
    return re.sub(r"^(cuda|cu|hip)|_.*", "", name)


def excused():
    """The names in unhooked.txt, each of which must stand under a reason."""
    stems = set()
    for group in Path(__file__).with_name("unhooked.txt").read_text().split("\n\n"):
        assert group.startswith("# ")
        stems.update(re.sub(r"#.*", "", group).split())
    return stems


def overlooked(api, declarations):
    hooked = {symbol for symbol, _, _ in rows(api)}
    return sorted(
        name
        for name, parameters in declarations.items()
        if MAY_MOVE_MEMORY.search(name) or GIVES_POINTER.match(parameters)
        if name not in hooked and not {name, stem(name)} & excused()
    )


class Headers:
    def __init__(self, box, api, root):
        self.box, self.api = box, api
        self.includes = "".join(f"#include <{header}>\n" for header in HEADERS[api])
        # The second definition brings in the driver's earlier ABIs.
        self.options = ["-D__HIP_PLATFORM_AMD__", f"-I{root_of(root)}/include"]
        self.options += ["-D__CUDA_API_VERSION_INTERNAL"] * (api == "cuda_driver")
        (box.folder / "all.c").write_text(self.includes)
        text = box.run("cc", "-E", "-P", *self.options, "all.c").stdout
        self.text = re.sub(r"\s+", " ", text)
        self.declarations = dict(DECLARATION.findall(self.text))

    def check(self, assertions):
        source = self.includes + '#include "same_abi.h"\nnamespace gpu = vramtrace::shim::gpu;\n'
        (self.box.folder / "check.cc").write_text(source + "\n".join(assertions))
        paths = f"-I{ROOT}/preload", f"-I{ROOT}/common", f"-I{ROOT}/tests/tools"
        self.box.run("c++", "-std=c++20", "-fsyntax-only", "-w", *self.options, *paths, "check.cc")


@pytest.fixture(params=VENDORS, ids=lambda vendor: "-".join(vendor))
def headers(request, box):
    return Headers(box, *request.param)


def test_whatever_may_allocate_or_free_is_hooked_or_has_a_reason(headers):
    assert len(headers.declarations) > 250
    assert overlooked(headers.api, headers.declarations) == []


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("cuMemAlloc_v3", "int"), ("cuMemFreeAll", "void"), ("cuMemObtain", "CUdeviceptr *pointer")],
)
def test_a_new_function_would_be_noticed(name, parameters):
    assert overlooked("cuda_driver", {name: parameters}) == [name]


def test_nothing_is_both_hooked_and_excused():
    hooked = {symbol for api in HEADERS for symbol, _, _ in rows(api)}
    assert (hooked | set(map(stem, hooked))) & excused() == set()


def test_each_hook_takes_its_functions_arguments(headers):
    assertions = []
    for symbol, hook, version in rows(headers.api):
        plain = re.sub(r"_(ptsz|spt)$", "", symbol)
        if version:
            typedef = f"PFN_{symbol.split('_')[0]}_v{version}" + "_ptsz" * (plain != symbol)
            theirs = typedef if f"*{typedef})" in headers.text else None
        else:
            parameters = headers.declarations.get(plain)
            theirs = parameters and f"static_cast<int (*)({parameters})>"
        if theirs:
            assertions.append(f"static_assert(gpu::Serves(gpu::{hook}, {theirs}(nullptr)));")
    assert len(assertions) > 0.75 * len(rows(headers.api))
    headers.check(assertions)


@pytest.mark.parametrize("root", ["CUDA12_ROOT", "CUDA13_ROOT", "NEWEST_CUDA_ROOT"])
def test_the_resolver_has_a_row_for_every_signature_of_a_hooked_function(box, root):
    ours = [
        (symbol.split("_")[0], version, "_ptsz" * symbol.endswith("_ptsz"))
        for symbol, _, version in rows("cuda_driver")
    ]
    names = {name for name, _, _ in ours}
    theirs = set(TYPEDEF.findall(Headers(box, "cuda_driver", root).text))
    assert len(theirs) > 500
    first_signatures = {(name, "2000", "") for name in names & excused()}
    assert {row for row in theirs if row[0] in names} - set(ours) == first_signatures
    if root == "NEWEST_CUDA_ROOT":
        assert set(ours) - theirs == set()
        header = Path(root_of(root), "include/cuda.h").read_text()
        [version] = re.findall(r"#define CUDA_VERSION (\d+)", header)
        resolvers = (ROOT / "preload/hooks/gpu/resolvers.cc").read_text()
        assert f"kNewestCheckedVersion = {version};" in resolvers
    for name in names:
        forms = [(int(version), form) for each, version, form in ours if each == name]
        assert forms == sorted(forms)


@pytest.mark.long
def test_the_shims_types_and_constants_are_those_of_the_newest_cuda(box):
    sources = ROOT / "tests/unit/vendor_abi_test.cc", ROOT / "preload/hooks/gpu/array_size.cc"
    paths = ROOT / "preload", ROOT / "common", f"{root_of('NEWEST_CUDA_ROOT')}/include"
    options = [f"-I{path}" for path in paths]
    box.run("c++", "-std=c++20", "-w", *options, *sources, "-lgtest_main", "-lgtest", "-o", "abi")
    assert "OK ] VendorAbi.LocalityDomain" in box.run("./abi").stdout
