// Each vector's memory is taken a dozen frames down in Thrust's headers, inlined or not.
#include <thrust/device_vector.h>
#include <thrust/fill.h>

#include "../expect.h"

struct Grid {
  explicit Grid(size_t count) { cells.resize(Expect("cuda:0", count * 8) / 8); }

  thrust::device_vector<double> cells;
};

int main() {
  thrust::device_vector<float> values(Expect("cuda:0", 4 << 20) / sizeof(float));
  for (int i = 0; i < 3; ++i) {
    thrust::device_vector<int> scratch(Expect("cuda:0", 4000) / sizeof(int));
    thrust::fill(scratch.begin(), scratch.end(), i);
  }
  const Grid grid(512);
  const auto make = [] { return thrust::device_vector<char>(Expect("cuda:0", 12345)); };
  const auto made = make();
  return 0;
}
