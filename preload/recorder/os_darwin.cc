#include <crt_externs.h>
#include <fcntl.h>
#include <mach/port.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "recorder/config.h"
#include "recorder/os.h"
#include "recorder/recorder.h"

// Not every SDK has <sys/fileport.h>.
extern "C" int fileport_makeport(int file, mach_port_t* port);

namespace vramtrace::shim::os {

bool Preallocate(int file, size_t bytes) {
  fstore_t request{};
  request.fst_flags = F_ALLOCATEALL;
  request.fst_posmode = F_PEOFPOSMODE;
  request.fst_length = static_cast<off_t>(bytes);
  return (fcntl(file, F_PREALLOCATE, &request) == 0 || errno == ENOTSUP) &&
         ftruncate(file, request.fst_length) == 0;
}

// On macOS a mapping holds only the vnode, so closing the descriptor would release the lock. A Mach
// port keeps the file open without being a descriptor, and is inherited through neither fork nor
// exec.
bool KeepLock(int file) {
  mach_port_t port = MACH_PORT_NULL;
  return fileport_makeport(file, &port) == 0;
}

// On macOS, vfork is a fork without the handlers, and no page can be wiped for its child. So
// children keep the mappings, which is safe because those hold no lock.
void KeepFromChildren(void* /*mapping*/, size_t /*bytes*/) {}
void WipeInChildren(void* /*pages*/, size_t /*bytes*/) {}

size_t ReadArguments(std::span<char> text) {
  size_t length = 0;
  for (char** argument = *_NSGetArgv(); argument != nullptr && *argument != nullptr; ++argument) {
    const size_t count = std::min(std::strlen(*argument) + 1, text.size() - length);
    std::copy_n(*argument, count, text.data() + length);
    length += count;
  }
  return length;
}

uint64_t TimeBeforeShimUs() { return 0; }

uint32_t ThreadId() {
  uint64_t id = 0;
  pthread_threadid_np(nullptr, &id);
  return static_cast<uint32_t>(id);
}

// Exit handlers and destructors are in one list that runs backwards, and an inserted library is the
// first to add to it.
void MarkExitLast() { std::atexit(MarkExit); }

void ReportLoadedToLauncher() {
  static protocol::PathBuffer path;
  if (config().launched &&
      protocol::FormatPath(path, "%s/%s", config().run.data(), protocol::kNotLoadedName)) {
    unlink(path.data());
  }
}

}  // namespace vramtrace::shim::os
