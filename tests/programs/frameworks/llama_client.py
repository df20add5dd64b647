"""llama_client.py FOLDER MODEL CASE: calls llama.cpp's libraries through ctypes, as bindings do."""

import ctypes
import os
import sys
from ctypes import c_char_p, c_int32, c_size_t, c_uint64, c_void_p

from points import point

folder, model_file, case = sys.argv[1:]
# Another release, loaded first, as a second package with a copy of its own would do.
other = ctypes.CDLL(os.environ["OTHER_GGML"]) if "OTHER_GGML" in os.environ else None
llama = ctypes.CDLL(f"{folder}/lib/libllama.so")


class Settings(ctypes.Structure):
    """Either struct of parameters. Both are passed in memory, so too large a one does no harm."""

    _fields_ = [("words", c_int32 * 128)]


class Batch(ctypes.Structure):
    _fields_ = [("words", c_uint64 * 7)]


class Start(ctypes.Structure):
    _fields_ = [("bytes", c_size_t), ("memory", c_void_p), ("allocates_nothing", ctypes.c_bool)]


class Node(ctypes.Structure):
    """Of libstdc++'s std::map, from a type of buffer to its bytes by use."""

    _fields_ = [(name, c_uint64) for name in ("colour", "parent", "left", "right")]
    _fields_ += [(name, c_uint64) for name in ("type", "weights", "kv_cache", "temporaries")]


def call(name, result, *arguments):
    function = getattr(llama, name)
    function.restype = result
    answer = function(*arguments)
    return c_void_p(answer) if result is c_void_p else answer


def load(gpu_layers):
    settings = call("llama_model_default_params", Settings)
    settings.words[4] = gpu_layers
    return call("llama_model_load_from_file", c_void_p, model_file.encode(), settings)


def open_context(model, tokens):
    settings = call("llama_context_default_params", Settings)
    settings.words[0] = tokens
    llama.llama_init_from_model.restype = c_void_p
    return c_void_p(llama.llama_init_from_model(model, settings))  # A context.


def decode(context, count):
    tokens = (c_int32 * count)(*range(3, 3 + count))
    batch = call("llama_batch_get_one", Batch, tokens, count)
    assert call("llama_decode", c_int32, context, batch) == 0


def breakdown(*contexts):
    """llama.cpp's own figures, by type of buffer. The contexts share one model."""
    figures = {}
    for context in contexts:
        tree = (c_uint64 * 6)()
        call("_ZNK13llama_context16memory_breakdownEv", None, tree, context)
        nodes = [tree[2]]
        while nodes:
            node = Node.from_address(nodes.pop())
            nodes += filter(None, (node.left, node.right))
            name = call("ggml_backend_buft_name", c_char_p, c_void_p(node.type)).decode()
            row = figures.setdefault(name, {"kv_cache": 0, "temporaries": 0})
            row["weights"] = node.weights
            row["kv_cache"] += node.kv_cache
            row["temporaries"] += node.temporaries
    return figures


def exact():
    model = load(3)
    first = open_context(model, 512)
    point("one context", breakdown(first))
    print("the weights take", call("llama_model_size", c_uint64, model))
    for count in 40, 1, 1:
        decode(first, count)
    point("decoded", breakdown(first))
    second = open_context(model, 2048)
    point("two contexts", breakdown(first, second))
    call("llama_free", None, first)
    point("one freed", breakdown(second))
    call("llama_free", None, second)
    call("llama_model_free", None, model)
    point("all freed", {})


def leak():
    model = load(99)
    for _ in range(12):
        decode(open_context(model, 512), 4)


def runs_out():
    sys.exit(open_context(load(99), 1 << 20).value is None)


def by_hand():
    """Looks up the very functions that are hooked, and puts one tensor in a buffer itself."""
    kind = call("ggml_backend_cpu_buffer_type", c_void_p)
    buffer = call("ggml_backend_buft_alloc_buffer", c_void_p, kind, c_size_t(1 << 20))
    point("empty", {})
    context = call("ggml_init", c_void_p, Start(1 << 16, None, True))
    tensor = call("ggml_new_tensor_2d", c_void_p, context, 0, c_uint64(16), c_uint64(3))
    base = call("ggml_backend_buffer_get_base", c_void_p, buffer)
    call("ggml_backend_tensor_alloc", c_int32, buffer, tensor, base)
    call("ggml_backend_buffer_set_usage", None, buffer, 1)
    point("filled", {})
    call("ggml_backend_buffer_free", None, buffer)
    point("freed", {})


def tail_calls():
    """Each of these ends in a jump to a hooked function, so no return address lies in its ggml."""
    backend = call("ggml_backend_cpu_init", c_void_p)
    context = call("ggml_init", c_void_p, Start(1 << 20, None, True))
    tensor = call("ggml_new_tensor_1d", c_void_p, context, 0, c_uint64(1024))
    tensors = call("ggml_backend_alloc_ctx_tensors", c_void_p, context, backend)
    bare = call("ggml_backend_alloc_buffer", c_void_p, backend, c_size_t(1 << 20))
    graph = call("ggml_new_graph", c_void_p, context)
    call("ggml_build_forward_expand", None, graph, call("ggml_sqr", c_void_p, context, tensor))
    allocator = call("ggml_gallocr_new", c_void_p, call("ggml_backend_cpu_buffer_type", c_void_p))
    assert call("ggml_gallocr_reserve", ctypes.c_bool, allocator, graph)
    assert call("ggml_backend_buffer_get_size", c_size_t, bare) == 1 << 20
    point("made", {})
    call("ggml_gallocr_free", None, allocator)
    for buffer in tensors, bare:
        call("ggml_backend_buffer_free", None, buffer)


call("llama_backend_init", None)
globals()[case]()
