# The hooks of CUDA, HIP, PyTorch, ranges and vramtrace.h. The first list serves every platform.
target_sources(vramtrace_shim PRIVATE
  public_header.cc
  python_package.cc
  record_event.cc
  shape_view.cc)

configure_file(../include/vramtrace.h ${PROJECT_BINARY_DIR}/include/vramtrace.h COPYONLY)

if(NOT APPLE)
  target_sources(vramtrace_shim PRIVATE
    cuda_driver.cc
    cuda_runtime.cc
    gpu/array_size.cc
    gpu/arrays.cc
    gpu/contexts.cc
    gpu/device_identity.cc
    gpu/driver_call.cc
    gpu/graphs.cc
    gpu/imports.cc
    gpu/linear_memory.cc
    gpu/queries.cc
    gpu/resolvers.cc
    gpu/stream_ordered.cc
    gpu/virtual_memory.cc
    hip.cc
    hook_table.cc
    nvtx_calls.cc
    nvtx_injection.cc
    nvtx_names.cc
    range_owner.cc
    roctx.cc
    shape_hint.cc
    torch_autograd.cc
    torch_blocks.cc
    torch_operators.cc
    torch_pinned.cc
    torch_shapes.cc)
endif()
