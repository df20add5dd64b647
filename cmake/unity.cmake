# Sources that are compiled as one share their headers and templates, which are most of the build's
# time. Their private names must differ. -DCMAKE_UNITY_BUILD=OFF compiles each alone, for editors.

function(compile_as_one)
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${ARGN} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
endfunction()

# Compiles one unity file for each UNITY_GROUP. A source with no group is compiled alone.
function(compile_in_groups target)
  compile_as_one(${target})
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()
