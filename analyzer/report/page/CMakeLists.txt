# Embeds the report's page and d3 in the command, as string literals.
include(${PROJECT_SOURCE_DIR}/cmake/d3.cmake)

function(read_part variable file)
  file(READ "${file}" text)
  set(${variable} "${text}" PARENT_SCOPE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
endfunction()

# A data: URL for a JavaScript file, safe inside a JSON string inside a <script> element.
function(read_as_url variable file)
  read_part(text "${file}")
  string(REPLACE "%" "%25" text "${text}")
  foreach(character "\t" "\n" "\r" "\"" "#" "<" "\\")
    string(HEX "${character}" code)
    string(REPLACE "${character}" "%${code}" text "${text}")
  endforeach()
  set(${variable} "data:text/javascript,${text}" PARENT_SCOPE)
endfunction()

read_part(skeleton page.html)
read_part(style page.css)
read_part(d3_licence d3-licence.txt)
read_part(d3 "${d3_file}")

# The page is one file, so an import map gives the browser each module as "page/NAME.js".
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.js)
set(imports "")
set(separator "")
foreach(module IN LISTS modules)
  read_as_url(url ${module})
  string(APPEND imports "${separator}\"page/${module}\": \"${url}\"")
  set(separator ",\n")
endforeach()

configure_file(page_parts.cc.in page_parts.cc @ONLY)
add_layer(report_page STATIC SOURCES ${CMAKE_CURRENT_BINARY_DIR}/page_parts.cc)
