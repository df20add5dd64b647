// deep_stack DEPTH: allocates at the bottom of that many frames of a library's.
#include <cstdlib>

#include "allocate.h"

int main(int /*argc*/, char** argv) {
  const auto depth = static_cast<int>(std::strtol(argv[1], nullptr, 10));
  for (int i = 0; i < 3; ++i) AtDepth(depth, AllocateInPool, Expect("cuda:0", 3));
  return 0;
}
