# The shim: the library that is preloaded into the traced program.
include(${PROJECT_SOURCE_DIR}/cmake/shim_layers.cmake)

# A preloaded libstdc++ would shadow the newer one that PyTorch needs, so the shim links as C. Its
# unwind tables let the program's exceptions pass through the hooks. It is never sanitized: it has
# to load into programs that are not.
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-exceptions -fno-rtti -fno-threadsafe-statics -fasynchronous-unwind-tables)
if(APPLE OR CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  add_compile_options(-fno-omit-frame-pointer)
endif()
if(NOT APPLE)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
  add_compile_options(
    -fno-plt -ftls-model=initial-exec -fno-semantic-interposition -U_GLIBCXX_ASSERTIONS)
endif()

add_library(vramtrace_shim SHARED)
set_target_properties(vramtrace_shim PROPERTIES
  OUTPUT_NAME vramtrace
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINKER_LANGUAGE C)
target_link_libraries(vramtrace_shim PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)

# A folder can link only those above it. A new framework gets a folder in hooks/ and a line here.
add_subdirectory(base)
add_subdirectory(loader)
add_subdirectory(recorder)
add_subdirectory(stacks)
add_subdirectory(events)
add_subdirectory(keepers)
add_subdirectory(hooks/api)
add_subdirectory(hooks/gpu)
add_subdirectory(hooks/metal)
add_subdirectory(hooks/ranges)
add_subdirectory(hooks/torch)
add_subdirectory(hooks/cupy)
add_subdirectory(hooks/ggml)
add_subdirectory(hooks/xla)
add_subdirectory(hooks/late)
add_subdirectory(hooks/libc)

if(NOT APPLE)
  # The version node has no name: a named one would not interpose versioned symbols.
  get_target_property(exports vramtrace_shim SHIM_EXPORTS)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: @exports@; local: *; };\n" @ONLY)
  set_target_properties(vramtrace_shim PROPERTIES LINK_DEPENDS ${script})
  target_link_options(vramtrace_shim PRIVATE
    -static-libgcc $<$<CXX_COMPILER_ID:GNU>:-flto-partition=one>
    LINKER:--as-needed,-z,defs,-z,now,-z,nodelete,-Bsymbolic-functions
    LINKER:--version-script=${script})
endif()
