# Walks Python's heap to find what keeps each tensor.
add_shim_layer(
  LINKS shim_events
  LINUX_SOURCES
    child.cc
    graph_layout.cc
    paths.cc
    python_heap.cc
    schedule.cc
    search.cc
    torch_heap.cc
    walk.cc)
