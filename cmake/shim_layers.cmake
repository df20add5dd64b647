# Makes a folder of preload/ a layer (see layers.cmake), and links it into the shim. The target is
# named after the folder: hooks/gpu is shim_hooks_gpu.
#
#   add_shim_layer(LINKS shim_events LINUX_SOURCES hip.cc EXPORTS hip*)
#
# SOURCES serve every platform. EXPORTS are the symbols, or patterns of them, that the folder
# exports on Linux; all others are hidden.
function(add_shim_layer)
  cmake_parse_arguments(PARSE_ARGV 0 shim "" ""
    "LINKS;SOURCES;LINUX_SOURCES;DARWIN_SOURCES;EXPORTS")
  if(APPLE)
    list(APPEND shim_SOURCES ${shim_DARWIN_SOURCES})
  else()
    list(APPEND shim_SOURCES ${shim_LINUX_SOURCES})
  endif()
  if(shim_SOURCES)
    set(type OBJECT)
  else()
    set(type INTERFACE)
  endif()

  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/preload ${CMAKE_CURRENT_SOURCE_DIR})
  string(REPLACE / _ target shim_${folder})
  add_layer(${target} ${type} FOLDER ${folder} SOURCES ${shim_SOURCES} LINKS ${shim_LINKS})
  target_link_libraries(vramtrace_shim PRIVATE ${target})
  set_property(TARGET vramtrace_shim APPEND PROPERTY SHIM_EXPORTS ${shim_EXPORTS})
endfunction()

# For sources with top-level assembly. Link-time optimization does not see what that refers to.
function(compile_without_lto)
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS -fno-lto)
endfunction()
