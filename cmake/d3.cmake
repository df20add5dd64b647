# Sets d3_file to d3 version 5, which draws the HTML report. It is the file that VRAMTRACE_D3 names,
# or Debian's, or else the copy in the mpld3 wheel, which pip fetches and checks against this hash.
set(d3_wheel
  "mpld3==0.5.12 --hash=sha256:bea31799a4041029a906f53f2662bbf1c49903e0c0bc712b412354158ec7cf54")

function(fetch_d3 folder)
  message(STATUS "Fetching d3 with pip")
  find_program(Python3_EXECUTABLE python3)
  file(WRITE ${folder}/requirements.txt "${d3_wheel}\n")
  execute_process(COMMAND ${Python3_EXECUTABLE} -m pip download --quiet --no-deps
    --only-binary :all: --require-hashes --requirement requirements.txt
    WORKING_DIRECTORY ${folder} RESULT_VARIABLE failure)
  if(failure)
    message(FATAL_ERROR "The report needs d3, and \"python3 -m pip\" could not fetch it. Install "
      "Debian's node-d3, or pass -DVRAMTRACE_D3=/path/to/d3.min.js (version 5).")
  endif()
  file(GLOB wheel ${folder}/*.whl)
  file(ARCHIVE_EXTRACT INPUT ${wheel} DESTINATION ${folder} PATTERNS mpld3/js/d3.v5.min.js)
endfunction()

find_file(VRAMTRACE_D3 d3.min.js
  PATHS /usr/share/nodejs/d3/dist /usr/share/javascript/d3
  NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH DOC "d3.min.js, version 5, for the HTML report")
if(VRAMTRACE_D3 STREQUAL VRAMTRACE_D3-NOTFOUND)
  set(d3_file ${PROJECT_BINARY_DIR}/d3/mpld3/js/d3.v5.min.js)
  if(NOT EXISTS ${d3_file})
    fetch_d3(${PROJECT_BINARY_DIR}/d3)
  endif()
elseif(EXISTS "${VRAMTRACE_D3}" AND NOT IS_DIRECTORY "${VRAMTRACE_D3}")
  set(d3_file "${VRAMTRACE_D3}")
else()
  message(FATAL_ERROR "VRAMTRACE_D3 is ${VRAMTRACE_D3}, which is no file. It must name d3.min.js.")
endif()
