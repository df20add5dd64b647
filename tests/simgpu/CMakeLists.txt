# The simulated GPU: stand-ins for the vendors' libraries, under their sonames.
# See docs/internals/testing.md.
include(stubs.cmake)

set(SIMGPU_DIR ${PROJECT_BINARY_DIR}/simgpu)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${SIMGPU_DIR})
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${SIMGPU_DIR})
# Like the vendors' libraries, these have no line information.
add_compile_options(-g0)
# They write the vendors' handles through pointers of their own types.
add_compile_options(-fno-strict-aliasing)
include_directories(.)
configure_file(with-simgpu ${SIMGPU_DIR}/with-simgpu COPYONLY)

add_custom_target(simgpu)

# They get preloaded, so they bring no libstdc++. And an interposer sees no call from inside them.
function(simgpu_library target soname)
  add_library(${target} SHARED ${ARGN})
  add_dependencies(simgpu ${target})
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${soname})
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  compile_as_one(${target})
  target_link_options(${target} PRIVATE
    -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL,-Bsymbolic,-z,defs,-s)
endfunction()

function(simgpu_sources result folder)
  list(TRANSFORM ARGN REPLACE "(.+)" "${folder}/\\1.cc" OUTPUT_VARIABLE files)
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# Each library that links one of these gets its own copy, and exports none of it.
add_library(simgpu_machine STATIC core/machine.cc core/published.cc)
target_link_options(simgpu_machine INTERFACE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
simgpu_sources(sources core
  arrays blocks capture contexts graphs launches pools sharing streams tickets usage virtual_memory)
add_library(simgpu_core OBJECT ${sources})
set_target_properties(simgpu_machine simgpu_core PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_libraries(simgpu_core PUBLIC simgpu_machine)

set(typedefs ${CUDA12_ROOT} ${CUDA13_ROOT})
list(TRANSFORM typedefs APPEND /include/cudaTypedefs.h)
simgpu_write_driver_stubs(driver_stubs.c
  "^cu(Launch|Func|Logs|ModuleUnload|EventQuery|MemPoolSetAccess|MemAdvise|MemPrefetchAsync)"
  ${typedefs} ${CMAKE_CURRENT_SOURCE_DIR}/driver/later_signatures.txt)
simgpu_sources(sources driver
  devices graphs memory pointers pools resolver sharing streams virtual_memory work)
simgpu_library(simgpu_driver libcuda.so.1 ${sources} driver_stubs.c)
target_link_libraries(simgpu_driver PRIVATE simgpu_core)
target_compile_options(simgpu_driver PRIVATE -fno-semantic-interposition)
target_include_directories(simgpu_driver SYSTEM PUBLIC ${CUDA12_ROOT}/include)

simgpu_library(simgpu_nvml libnvidia-ml.so.1 monitors/nvml.cc)
target_link_libraries(simgpu_nvml PRIVATE simgpu_machine)

# One runtime for each major version, built against that version's headers.
simgpu_sources(sources runtime
  arrays devices graphs kernels memory pools properties sharing streams)
foreach(major 12 13)
  set(root ${CUDA${major}_ROOT})
  if(NOT root)
    continue()
  endif()
  simgpu_exports(names ${root}/lib64/libcudart.so.${major} "_*cuda")
  simgpu_write_stubs(runtime${major}_stubs.c "${names}"
    "^__cuda|Launch(Cooperative)?Kernel|Synchronize$|Query$|Destroy$|SetAttribute|SetAccess|Profiler|MemAdvise|MemPrefetchAsync|UserObject")
  add_library(simgpu_runtime${major}_objects OBJECT ${sources} runtime${major}_stubs.c)
  target_include_directories(simgpu_runtime${major}_objects SYSTEM PRIVATE ${root}/include)
  target_compile_options(simgpu_runtime${major}_objects PRIVATE -fno-semantic-interposition)
  compile_as_one(simgpu_runtime${major}_objects)
  set(objects $<TARGET_OBJECTS:simgpu_runtime${major}_objects>)

  simgpu_library(simgpu_runtime${major} libcudart.so.${major} ${objects})
  target_link_options(simgpu_runtime${major} PRIVATE LINKER:--default-symver)
  target_include_directories(simgpu_runtime${major} SYSTEM INTERFACE ${root}/include)

  add_library(simgpu_static_runtime${major} STATIC ${objects})
  target_include_directories(simgpu_static_runtime${major} SYSTEM INTERFACE ${root}/include)
  target_link_libraries(simgpu_static_runtime${major} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

# cuBLAS is needed only under PyTorch, whose wheel brings the list of its functions.
add_library(simgpu_cublas OBJECT cublas.cc)
foreach(environment IN LISTS VRAMTRACE_TORCH_ENVS)
  file(GLOB libraries ${environment}/lib/python3.*/site-packages/nvidia/*/lib/libcublas*.so.*)
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME soname)
    if(TARGET simgpu_${soname})
      continue()
    endif()
    simgpu_exports(names ${library} cublas)
    simgpu_write_stubs(${soname}_stubs.c "${names}" ".")
    simgpu_library(simgpu_${soname} ${soname} $<TARGET_OBJECTS:simgpu_cublas> ${soname}_stubs.c)
    target_link_options(simgpu_${soname} PRIVATE LINKER:--default-symver)
  endforeach()
endforeach()

# XLA and TensorFlow open these too. They are in a folder of their own, since PyTorch needs the real
# ones. TensorFlow only checks that the last three are there.
add_library(simgpu_cudnn OBJECT cudnn.cc)
foreach(soname libcudnn.so.9 libcufft.so.11 libcusolver.so.11 libcusparse.so.12)
  simgpu_library(simgpu_${soname} ${soname} $<TARGET_OBJECTS:simgpu_cudnn>)
  set_target_properties(simgpu_${soname} PROPERTIES
    LINKER_LANGUAGE CXX LIBRARY_OUTPUT_DIRECTORY ${SIMGPU_DIR}/frameworks)
endforeach()
configure_file(python/sitecustomize.py ${SIMGPU_DIR}/frameworks/sitecustomize.py COPYONLY)

if(TARGET hip_headers)
  simgpu_sources(sources hip arrays devices graphs memory pools sharing streams virtual_memory)
  foreach(major 5 6)
    simgpu_library(simgpu_hip${major} libamdhip64.so.${major} ${sources})
    target_link_libraries(simgpu_hip${major} PUBLIC hip_headers PRIVATE simgpu_core)
    target_compile_definitions(simgpu_hip${major} PUBLIC SIMGPU_ROCM=${major})
  endforeach()
  add_library(simgpu_hip ALIAS simgpu_hip5)
  # ROCm 5 calls these two from inside, where an interposer sees it.
  target_link_options(simgpu_hip5 PRIVATE
    LINKER:--export-dynamic-symbol=hipHostMalloc,--export-dynamic-symbol=hipMallocPitch)

  simgpu_library(simgpu_rocm_smi librocm_smi64.so.1 monitors/rocm_smi.cc)
  target_link_libraries(simgpu_rocm_smi PRIVATE simgpu_machine)
  simgpu_library(simgpu_amd_smi libamd_smi.so.27 monitors/amd_smi.cc)
  target_link_libraries(simgpu_amd_smi PRIVATE simgpu_machine)
endif()
