// libcudnn: just enough for XLA and TensorFlow to open a GPU. They run no convolution here.
#include <array>
#include <cstddef>

extern "C" {

int cudnnCreate(void** handle) {
  *handle = new char;
  return 0;
}

int cudnnDestroy(void* handle) {
  delete static_cast<char*>(handle);
  return 0;
}

int cudnnSetStream(void* /*handle*/, void* /*stream*/) { return 0; }

// Release 9.99.0, since a client refuses one that is older than its own headers.
int cudnnGetProperty(size_t part, int* value) {
  constexpr std::array kVersion = {9, 99, 0};
  *value = kVersion[part % kVersion.size()];
  return 0;
}

size_t cudnnGetVersion() { return 99900; }
}
