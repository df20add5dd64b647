# Clients link hundreds of functions that they never call. Each gets a weak stub, which a
# hand-written definition overrides.

# The functions that a vendor's library exports.
function(simgpu_exports result library prefix)
  execute_process(COMMAND ${CMAKE_NM} -D --defined-only ${library}
    OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL " T ${prefix}[A-Za-z0-9_]*" names "${listing}")
  list(TRANSFORM names REPLACE "^ T " "")
  set(${result} ${names} PARENT_SCOPE)
endfunction()

# Writes a C file. Names that match `succeeding` return success, and the others "not supported".
# Further arguments are more text for it.
function(simgpu_write_stubs file names succeeding)
  list(REMOVE_DUPLICATES names)
  foreach(name IN LISTS names)
    set(status 801)
    if(name MATCHES "${succeeding}")
      set(status 0)
    endif()
    string(APPEND stubs "__attribute__((weak)) int ${name}(void) { return ${status}; }\n")
  endforeach()
  file(CONFIGURE OUTPUT ${file} @ONLY CONTENT "${stubs}${ARGV3}")
endfunction()

# The driver is no package of its own, so its exports are worked out from the cudaTypedefs.h files
# given: a function's second signature is NAME_v2, and so on. They also make the resolver's table.
function(simgpu_write_driver_stubs file succeeding)
  foreach(header IN LISTS ARGN)
    file(READ ${header} text)
    string(REGEX MATCHALL "\\*PFN_cu[A-Za-z0-9]+_v[0-9]+(_pt..)?" found "${text}")
    list(APPEND typedefs ${found})
  endforeach()
  foreach(typedef IN LISTS typedefs)
    string(REGEX MATCH "PFN_([A-Za-z0-9]+)_v([0-9]+)(.*)" _ ${typedef})
    if(CMAKE_MATCH_3)
      set(twin_${CMAKE_MATCH_1} ${CMAKE_MATCH_3})
    else()
      list(APPEND functions ${CMAKE_MATCH_1})
      list(APPEND versions_${CMAKE_MATCH_1} ${CMAKE_MATCH_2})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES functions)
  foreach(function IN LISTS functions)
    list(REMOVE_DUPLICATES versions_${function})
    list(SORT versions_${function} COMPARE NATURAL)
    set(name ${function})
    set(next 2)
    foreach(version IN LISTS versions_${function})
      list(APPEND names ${name} ${name}${twin_${function}})
      string(APPEND table "  {\"${function}\", ${version}, ${name}, ${name}${twin_${function}}},\n")
      set(name ${function}_v${next})
      math(EXPR next "${next} + 1")
    endforeach()
  endforeach()
  simgpu_write_stubs(${file} "${names}" "${succeeding}" "
const struct { const char* name; int since; int (*plain)(void), (*twin)(void); } kSignatures[] = {
${table}  {0, 0, 0, 0}};
")
endfunction()
