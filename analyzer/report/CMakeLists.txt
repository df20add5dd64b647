# The page goes into the command as string literals, so the build needs no tool of the host's.
find_file(VRAMTRACE_D3 d3.min.js
  PATHS /usr/share/nodejs/d3/dist /usr/share/javascript/d3
  NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH DOC "d3.min.js, version 5, for the HTML report")

function(embed variable file)
  file(READ "${file}" text)
  set(${variable} "${${variable}}${text}" PARENT_SCOPE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
endfunction()

set(page ${CMAKE_CURRENT_SOURCE_DIR}/page)
embed(skeleton ${page}/page.html)
embed(style ${page}/page.css)
foreach(module format elements palette table series plot moment timeline flame lines segments
               verdict subjects frame report diff main)
  embed(script ${page}/${module}.js)
endforeach()
# One file has no modules to import, so they share a scope.
string(REGEX REPLACE "import {[^}]*} from \"[^\"]*\";\n" "" script "${script}")
string(REPLACE "\nexport " "\n" script "${script}")
if(VRAMTRACE_D3)
  if(NOT EXISTS "${VRAMTRACE_D3}" OR IS_DIRECTORY "${VRAMTRACE_D3}")
    message(FATAL_ERROR "VRAMTRACE_D3 is ${VRAMTRACE_D3}, which is no file. It must name "
                        "d3.min.js, or be OFF for a build that cannot write HTML.")
  endif()
  embed(d3 ${page}/d3-licence.txt)
  set(d3 "/*\n${d3}*/\n")
  embed(d3 "${VRAMTRACE_D3}")
else()
  message(WARNING "No d3 was found, so report and diff --html will not work. Install Debian's "
                  "node-d3, or pass -DVRAMTRACE_D3=/path/to/d3.min.js (version 5).")
endif()
configure_file(page_parts.cc.in page_parts.cc @ONLY)

add_analyzer_group(report charts.cc flame.cc outline.cc report.cc segments.cc subject.cc timeline.cc)
target_sources(vramtrace_analyzer PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_parts.cc)
