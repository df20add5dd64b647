# A layer is a source folder that is built as one library. It can include its own headers, as
# "folder/header.h", and those of the layers that it links, but no others: its include path holds
# only a link to each of those folders. A layer is declared after those that it links, so there is no
# cycle.
#
#   add_layer(replay STATIC SOURCES ledger.cc LINKS trace symbols)
#
# Call it in the folder's CMakeLists.txt. The type is STATIC, OBJECT or, for headers alone, INTERFACE.
# A nested folder gives the path by which it is included: FOLDER hooks/gpu.
function(add_layer target type)
  cmake_parse_arguments(PARSE_ARGV 2 layer "" "FOLDER" "SOURCES;LINKS")
  foreach(link IN LISTS layer_LINKS)
    if(NOT TARGET ${link})
      message(FATAL_ERROR "${target} links ${link}, which must be declared before it.")
    endif()
  endforeach()

  set(headers ${CMAKE_CURRENT_BINARY_DIR}/include)
  if(NOT layer_FOLDER)
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME layer_FOLDER)
  endif()
  cmake_path(GET layer_FOLDER PARENT_PATH parent)
  file(MAKE_DIRECTORY ${headers}/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${headers}/${layer_FOLDER} SYMBOLIC)

  add_library(${target} ${type} ${layer_SOURCES})
  if(type STREQUAL INTERFACE)
    set(scope INTERFACE)
  else()
    set(scope PUBLIC)
  endif()
  target_include_directories(${target} ${scope} ${headers})
  target_link_libraries(${target} ${scope} ${layer_LINKS})
endfunction()
