# The buffers and tensors of ggml, which llama.cpp and whisper.cpp are built on.
add_shim_layer(
  LINKS shim_events
  LINUX_SOURCES
    buffers.cc
    library.cc
    scratch.cc
  EXPORTS
    ggml_* _ZN18ggml_cuda_pool_*)
