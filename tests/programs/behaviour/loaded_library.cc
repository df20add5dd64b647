// A library that prints which Owner() it was bound to, and allocates unless built WITHOUT_GPU.
#include "allocate.h"

extern "C" const char* Owner() { return "the library"; }

extern "C" void Run() {
  std::printf("bound to %s\n", Owner());
  std::printf("finds %s\n", reinterpret_cast<decltype(&Owner)>(dlsym(RTLD_DEFAULT, "Owner"))());
#ifndef WITHOUT_GPU
  Must(cudaFree(Allocate(Expect("cuda:0", 3))));
  Allocate(Expect("cuda:0", 5));
#endif
  std::fflush(stdout);
}
