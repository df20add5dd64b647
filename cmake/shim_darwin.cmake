# The shim's sources and options for macOS. Paths are relative to preload/.
target_sources(vramtrace_shim PRIVATE
  base/side_stack_darwin.cc
  hooks/metal_darwin.cc
  hooks/process_darwin.cc
  loader/dyld_lookup.cc
  loader/dyld_module.cc
  recorder/os_darwin.cc
  recorder/spawn_darwin.cc
  stacks/frame_records.cc
  stacks/unwinder_darwin.cc)

target_compile_options(vramtrace_shim PRIVATE -fno-omit-frame-pointer)
target_link_libraries(vramtrace_shim PRIVATE "-framework Metal" "-framework CoreGraphics")
