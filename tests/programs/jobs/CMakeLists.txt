# Programs that run as many processes.
test_program(rank rank.cc simgpu_runtime12)

find_package(MPI REQUIRED COMPONENTS C)
test_program(mpi_rank rank.cc simgpu_runtime12 MPI::MPI_C)
target_compile_definitions(mpi_rank PRIVATE WITH_MPI OMPI_SKIP_MPICXX)
