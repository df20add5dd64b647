// rank HEAVY [STEPS]: one rank of a job. The rank HEAVY keeps a buffer that the others do not.
#include <cuda_runtime_api.h>

#include <string>

#include "../expect.h"

#ifdef WITH_MPI
#include <mpi.h>
#endif

namespace {

constexpr size_t kMiB = 1 << 20;

int Join() {
#ifdef WITH_MPI
  int rank = 0;
  Must(MPI_Init(nullptr, nullptr));
  Must(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
  return rank;
#else
  const char* rank = std::getenv("RANK");
  if (rank == nullptr) rank = std::getenv("SLURM_PROCID");
  return rank != nullptr ? std::stoi(rank) : 0;
#endif
}

}  // namespace

int main(int argc, char** argv) {
  const int rank = Join();
  void* weights = nullptr;
  void* gathered = nullptr;
  Must(cudaMalloc(&weights, 8 * kMiB));
  if (rank == std::stoi(argv[1])) Must(cudaMalloc(&gathered, 3 * kMiB));  // The guilty line.
  for (int step = argc > 2 ? std::stoi(argv[2]) : 3; step > 0; --step) {
    void* activations = nullptr;
    Must(cudaMalloc(&activations, 4096));
    Must(cudaFree(activations));
  }
#ifdef WITH_MPI
  Must(MPI_Barrier(MPI_COMM_WORLD));
  Must(MPI_Finalize());
#endif
  return 0;
}
