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

# The functions that cuda.h declares, in every version. The driver is no package of its own.
function(simgpu_driver_functions result header)
  file(READ ${header} text)
  string(REGEX MATCHALL "CUDAAPI cu[A-Za-z0-9_]+|cu[A-Z][A-Za-z0-9]+_v[0-9]" names "${text}")
  list(TRANSFORM names REPLACE "^CUDAAPI " "")
  set(${result} ${names} PARENT_SCOPE)
endfunction()

# Writes a C file. Names that match `succeeding` return success, and the others "not supported".
function(simgpu_write_stubs file names succeeding)
  list(REMOVE_DUPLICATES names)
  foreach(name IN LISTS names)
    set(status 801)
    if(name MATCHES "${succeeding}")
      set(status 0)
    endif()
    string(APPEND stubs "__attribute__((weak)) int ${name}(void) { return ${status}; }\n")
    string(APPEND table "  {\"${name}\", ${name}},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${file} @ONLY CONTENT "${stubs}
__attribute__((visibility(\"hidden\")))
const struct { const char* name; int (*function)(void); } simgpu_functions[] = {
${table}  {0, 0}};
")
endfunction()
