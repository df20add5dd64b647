# The hooks of CUDA, HIP, PyTorch and vramtrace.h. The first list serves every platform.
target_sources(vramtrace_shim PRIVATE
  record_event.cc
  shape_view.cc)

if(NOT APPLE)
  target_sources(vramtrace_shim PRIVATE
    cuda_driver.cc
    cuda_runtime.cc
    driver_call.cc
    hip.cc
    hook_table.cc
    shape_hint.cc
    torch_autograd.cc
    torch_blocks.cc
    torch_shapes.cc)
endif()
