# A script of the portable build. It copies into FOLDER the libraries of ROOT that PROGRAM needs,
# and libunwind. Each gets the name that it is loaded by, since a wheel holds no links.
cmake_minimum_required(VERSION 3.22)

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[^\n]+" lines "${output}")
  set(lines ${lines} PARENT_SCOPE)
endfunction()

function(bundle)
  foreach(name IN LISTS ARGN)
    if(NOT EXISTS ${FOLDER}/${name} AND NOT name MATCHES "^ld-linux|^lib(c|dl|m|pthread|rt|util)\\.so")
      run(${STRIP} --strip-unneeded -o ${FOLDER}/${name} ${ROOT}/lib/${name})
      run(${ROOT}/bin/patchelf --print-needed ${FOLDER}/${name})
      bundle(${lines})
    endif()
  endforeach()
endfunction()

file(REMOVE_RECURSE ${FOLDER})
file(MAKE_DIRECTORY ${FOLDER})
run(${ROOT}/bin/patchelf --print-needed ${PROGRAM})
bundle(${lines} libunwind.so.8)

# Under its own soname, our libunwind would be given to a traced program that loads another version.
run(${ROOT}/bin/patchelf --set-soname libunwind-for-vramtrace.so ${FOLDER}/libunwind.so.8)
