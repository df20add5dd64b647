# Programs that die, or run as many processes.
foreach(name doomed rank bursts)
  test_program(${name} ${name}.cc simgpu_runtime12)
endforeach()

find_package(MPI REQUIRED COMPONENTS C)
test_program(mpi_rank rank.cc simgpu_runtime12 MPI::MPI_C)
target_compile_definitions(mpi_rank PRIVATE WITH_MPI OMPI_SKIP_MPICXX)

add_library(no_shared_mappings MODULE no_shared_mappings.cc)
target_link_libraries(no_shared_mappings PRIVATE ${CMAKE_DL_LIBS})
