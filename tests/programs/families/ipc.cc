// Another process's memory is shown, once however often it is opened, and is not this one's.
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "keeps.h"
#include "vendor.h"

namespace {

#ifdef HIP
constexpr unsigned kLazyPeerAccess = kHipLazyPeerAccess;
#else
constexpr unsigned kLazyPeerAccess = cudaIpcMemLazyEnablePeerAccess;
#endif

constexpr size_t kShared = 4 * kMiB;

// Keeps its block until the importer hangs up.
void Export(int socket) {
  void* block = nullptr;
  API(IpcMemHandle_t) handle{};
  Must(API(Malloc)(&block, Expect(DEVICE(0), kShared)));
  Must(API(IpcGetMemHandle)(&handle, block));
  std::fflush(stdout);
  Must(write(socket, &handle, sizeof(handle)) == sizeof(handle) ? 0 : 1);
  Must(static_cast<int>(read(socket, &handle, 1)));
  Must(API(Free)(block));
}

void Import(int socket) {
  API(IpcMemHandle_t) handle{};
  Must(read(socket, &handle, sizeof(handle)) == sizeof(handle) ? 0 : 1);
  void* own = nullptr;
  void* shared = nullptr;
  Must(API(Malloc)(&own, Keeps(DEVICE(0), 1000)));
  Must(API(IpcOpenMemHandle)(&shared, handle, kLazyPeerAccess)), Imports(DEVICE(0), kShared);
#ifndef HIP  // Only CUDA promises to count the opens.
  Must(cudaIpcOpenMemHandle(&shared, handle, kLazyPeerAccess));
  Must(cudaIpcCloseMemHandle(shared));
#endif
  Must(API(Memcpy)(own, shared, 1000, API(MemcpyDeviceToDevice)));
  Must(API(DeviceSynchronize)());
  Must(API(IpcCloseMemHandle)(shared));
}

}  // namespace

// It forks before either process touches the GPU.
int main() {
  std::array<int, 2> sockets{};
  Must(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets.data()));
  const bool is_exporter = fork() == 0;
  close(sockets[is_exporter ? 0 : 1]);
  if (is_exporter) {
    Export(sockets[1]);
    return 0;
  }
  Import(sockets[0]);
  close(sockets[0]);
  int status = 1;
  wait(&status);
  return status == 0 ? 0 : 1;
}
