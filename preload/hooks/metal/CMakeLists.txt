# Metal. Linux has these hooks too, so that they can be tested on a stand-in.
add_shim_layer(
  LINKS shim_events
  SOURCES
    devices.cc
    events.cc
    live_set.cc
    methods.cc
    objc_block.cc
    objc_runtime.cc
  LINUX_SOURCES
    entries_linux.cc
  DARWIN_SOURCES
    entries_darwin.cc
  EXPORTS
    MTL* CGDirectDisplayCopyCurrentMetalDevice)

if(APPLE)
  target_link_libraries(shim_hooks_metal PUBLIC "-framework Metal" "-framework CoreGraphics")
endif()
