// Good and bad calls to a runtime, and all that the program can see of them. With -DHIP, the same
// for HIP. It runs to its end with no device too.
#ifdef HIP
#include <hip/hip_runtime_api.h>
#define API(name) hip##name
#define DEVICE(index) "hip:" #index
#else
#include <cuda_runtime_api.h>
#define API(name) cuda##name
#define DEVICE(index) "cuda:" #index
#endif

#include <cerrno>

#include "../expect.h"

namespace {

void Show(const char* what, int status) {
  const int error_number = errno;
  std::printf("%s: status %d, last error %d, errno %d\n", what, status,
              static_cast<int>(API(GetLastError)()), error_number);
  errno = EDOM;
}

}  // namespace

int main() {
  void* first = nullptr;
  void* second = nullptr;
  void* none = nullptr;
  // Starting up may set errno to anything.
  std::printf("start: %d\n", static_cast<int>(API(Free)(nullptr)));
  errno = EDOM;
  Show("first", API(Malloc)(&first, Expect(DEVICE(0), 1 << 20)));
  Show("kept", API(Malloc)(&second, Expect(DEVICE(0), 1000)));
  Show("empty", API(Malloc)(&none, 0));
  Show("too large", API(Malloc)(&none, kMoreThanAnyGpuHas));
  Show("nowhere to put it", API(Malloc)(nullptr, 64));
  Show("bad free", API(Free)(&none));
  if (API(SetDevice)(1) == 0) {
    Show("other device", API(Malloc)(&second, Expect(DEVICE(1), 4096)));
  }
  Show("free", API(Free)(first));
  return 0;
}
