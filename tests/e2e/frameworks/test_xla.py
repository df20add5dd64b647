"""The published wheels of JAX and TensorFlow, on the simulated GPU, with their arenas on."""

import shutil

import pytest
from clients import Client, installed
from harness import MIB, PYTHON_PATH, ROOT

pytestmark = pytest.mark.other_frameworks

NEWEST_JAX, NEWEST_TENSORFLOW = "jax-0.12.1", "tensorflow-2.22.1"


@pytest.fixture(params=["jax-0.8.3", NEWEST_JAX])
def jax(request, tmp_path):
    python = installed(request.param) / "bin/python"
    return lambda case, **options: Client(tmp_path, python, "jax_client.py", case, **options)


@pytest.fixture(params=["tensorflow-2.20.0", NEWEST_TENSORFLOW])
def tensorflow(request, tmp_path):
    command = installed(request.param) / "bin/python", "tensorflow_client.py"
    return lambda case, **options: Client(tmp_path, *command, case, cuda=12, **options)


def test_jaxs_blocks_equal_its_counters_and_have_their_lines_and_shapes(jax):
    client = jax("exact")
    client.assert_counters_agree()
    both = "cuda:0", "cuda:1"
    for label, blocks in {
        "put": [("cuda:0", "float32", [1000, 300])],
        "jit": [("cuda:0", "float32", [300, 1000]), ("cuda:0", "float32", [1000, 300])],
        "copy": [("cuda:1", "float32", [1000, 300])],
        "shard": [(device, "int32", [1024, 64]) for device in both],
        "workers": [(device, "bfloat16", [1024, 64]) for device in both],
    }.items():
        assert client.made_at(label, "sharded") == blocks
    assert "12.00 GiB  free in JAX's arena" in client.screen
    assert "XLA_PYTHON_CLIENT_PREALLOCATE=false" in client.screen
    assert client.box.view("stats", "--device", "cuda:0").count("advice:") == 1


def test_a_leak_in_jax_is_found_with_no_advice_that_is_already_taken(jax):
    client = jax("leak", env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"})
    assert client.assert_leaks("leak", MIB)["shape"] == [512, 512]
    assert "PREALLOCATE" not in client.screen
    assert "WRONG GPU" not in client.screen


def test_jaxs_arena_that_is_too_small_is_no_fragmentation_and_its_advice_works(jax):
    client = jax("runs_out", status=1)
    client.assert_ran_out("runs out", "limit", 13 << 30)
    assert "raise XLA_PYTHON_CLIENT_MEM_FRACTION" in client.screen
    assert (
        jax("runs_out", env={"XLA_PYTHON_CLIENT_MEM_FRACTION": "0.9"}).summary["out_of_memory"]
        == []
    )


def test_a_plugin_without_symbols_is_left_alone_with_a_note(box):
    [plugins] = installed(NEWEST_JAX).glob("lib/*/site-packages/jax_plugins")
    copy = shutil.copytree(plugins, box.folder / "site-packages/jax_plugins")
    box.run("strip", *copy.glob("*/*.so"))
    python, path = installed(NEWEST_JAX) / "bin/python", f"{PYTHON_PATH}:{copy.parent}"
    client = Client(box.folder, python, "jax_client.py", "leak", env={"PYTHONPATH": path})
    shutil.rmtree(copy)
    [note] = client.summary["notes"]
    assert "its arena is shown whole" in note
    assert client.box.memory("cuda:0")["peak_bytes"] == 12 << 30


def test_tensorflows_blocks_equal_its_counters_and_have_their_lines(tensorflow):
    client = tensorflow("exact")
    client.assert_counters_agree()
    for label, devices in {
        "put": ["cuda:0"],
        "eager": ["cuda:0"],
        "function": ["cuda:0", "cuda:0"],
        "other device": ["cuda:1"],
    }.items():
        assert [device for device, *_ in client.made_at(label, "function")] == devices


def test_a_leak_in_a_tensorflow_function_is_found(tensorflow):
    client = tensorflow("leak")
    arena, peak = (client.box.memory("cuda:0", it)["peak_bytes"] for it in ("driver", "in_use"))
    assert client.assert_leaks("leak", MIB)["steps_until_full"] == (arena - peak) // MIB


def test_tensorflow_that_runs_out_is_found(tensorflow):
    client = tensorflow("runs_out", status=1)
    client.assert_ran_out("runs out", "live_blocks", 10 << 30)
    assert "live blocks fill TensorFlow's arena" in client.screen


def test_our_view_of_pjrt_agrees_with_its_header(box):
    functions = {
        "kDestroyError": "Error_Destroy",
        "kBufferFromHost": "Client_BufferFromHostBuffer",
        "kDestroyExecutable": "Executable_Destroy",
        "kCountOutputs": "Executable_NumOutputs",
        "kDestroyLoadedExecutable": "LoadedExecutable_Destroy",
        "kGetExecutable": "LoadedExecutable_GetExecutable",
        "kExecute": "LoadedExecutable_Execute",
        "kElementType": "Buffer_ElementType",
        "kDimensions": "Buffer_Dimensions",
        "kCopyToDevice": "Buffer_CopyToDevice",
        "kDevicePointer": "Buffer_OpaqueDeviceMemoryDataPointer",
        "kCopyToMemory": "Buffer_CopyToMemory",
    }
    fields = {
        f"Api, functions) + 8 * ({ours}": f"Api, PJRT_{theirs}"
        for ours, theirs in functions.items()
    } | {
        "Api, major_version": "Api, pjrt_api_version.major_version",
        "ExecuteArguments, devices": "LoadedExecutable_Execute_Args, num_devices",
        "ExecuteArguments, output_lists": "LoadedExecutable_Execute_Args, output_lists",
        "BufferFromHostArguments, type": "Client_BufferFromHostBuffer_Args, type",
        "BufferFromHostArguments, dimensions.rank": "Client_BufferFromHostBuffer_Args, num_dims",
        "Question<Dimensions>, answer.rank": "Buffer_Dimensions_Args, num_dims",
        "Question<int>, answer": "Buffer_ElementType_Args, type",
        "Question<void*>, answer": "Buffer_OpaqueDeviceMemoryDataPointer_Args, device_memory_ptr",
        "HandleArguments, handle": "Buffer_CopyToMemory_Args, buffer",
    }
    claims = [f"offsetof({ours}) == offsetof(PJRT_{theirs})" for ours, theirs in fields.items()]
    for theirs, ours in {"PRED": "bool", "BF16": "bfloat16", "F8E8M0FNU": "float8_e8m0fnu"}.items():
        claims.append(
            f'std::string_view(kElementTypes[PJRT_Buffer_Type_{theirs}].name) == "{ours}"'
        )
    (box.folder / "check.cc").write_text(
        '#include <string_view>\n#include "xla/pjrt/c/pjrt_c_api.h"\n'
        '#include "hooks/xla/pjrt_abi.h"\n'
        "using namespace vramtrace::shim::xla::pjrt;\n"
        + "".join(f"static_assert({claim});\n" for claim in claims)
    )
    [headers] = installed(NEWEST_TENSORFLOW).glob("lib/*/site-packages/tensorflow/include")
    box.run("c++", "-std=c++20", "-fsyntax-only", f"-I{headers}", f"-I{ROOT}/preload", "check.cc")
