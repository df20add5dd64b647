#include "collect/collect_command.h"

#include <fcntl.h>
#include <poll.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "base/clock.h"
#include "base/error.h"
#include "base/os.h"
#include "collect/collector.h"
#include "format/text.h"
#include "host/ring_folder.h"
#include "run/find_runs.h"

namespace vramtrace {
namespace {

constexpr int kLockDescriptor = protocol::kCollectorLockDescriptor;

enum class Starter { kLauncher, kShim };

// Appends warnings to collector.log, and sends the run's first one to the launcher. Unlike spdlog's
// file sinks, it creates the file only when there is a warning.
class WarningSink : public spdlog::sinks::base_sink<std::mutex> {
 public:
  WarningSink(Path run, Starter starter) : run_(std::move(run)), starter_(starter) {}

 protected:
  void sink_it_(const spdlog::details::log_msg& message) override {
    const std::string text = Printable({message.payload.data(), message.payload.size()});
    const int64_t now = UnixMicroseconds();
    std::ofstream(run_ / "collector.log", std::ios::app)
        << fmt::format("{} {}: {}\n", FormatTime(now, "%F %T"), protocol::ThisHost().data(), text);
    if (starter_ == Starter::kLauncher && protocol::IsFirstToWarn(run_.c_str())) {
      std::fputs(fmt::format("vramtrace: {}\n", text).c_str(), stderr);
    }
  }
  void flush_() override {}

 private:
  Path run_;
  Starter starter_;
};

// The collector keeps a few descriptors open for each process, and a job can have hundreds.
void AllowManyFiles() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

// The run remembers its bound, for a `vramtrace collect` that comes later. The launcher or the shim
// has already objected to a value that is no size.
uint64_t MaxSize(const Path& run) {
  const Path file = run / "max-size";
  const char* text = protocol::Setting(protocol::kMaxSizeVariable);
  uint64_t bytes = text != nullptr ? protocol::ParseSize(text) : 0;
  if (bytes != 0) {
    std::ofstream(file) << bytes << '\n';
  } else {
    std::ifstream(file) >> bytes;
  }
  return bytes != 0 ? std::max(bytes, protocol::kSmallestMaxSize) : protocol::kDefaultMaxSize;
}

// Collects until the ring folder is finished. `launcher_socket` becomes readable when no more
// processes are expected. It is -1 if none are expected from the start.
void Collect(const CollectorLock& lock, int launcher_socket) {
  StayOffTheNetwork();
  AllowManyFiles();
  std::signal(SIGXFSZ, SIG_IGN);
  DiskBound bound(lock.run, MaxSize(lock.run));
  Follower follower(UserCode::FromEnvironment(),
                    {.logs = !protocol::IsSwitchedOn(protocol::kNoLogVariable),
                     .leaks = !protocol::IsSwitchedOn(protocol::kNoKeepersVariable)},
                    bound);
  Collector collector(lock, follower, bound);
  for (pollfd launcher{.fd = launcher_socket, .events = POLLIN, .revents = 0};
       !collector.is_done();) {
    const auto pause = collector.Step(launcher.fd < 0);
    if (poll(&launcher, 1, static_cast<int>(pause.count())) > 0) launcher.fd = -1;
  }
}

int CollectDetached(const CollectorLock& lock, Starter starter) {
  spdlog::set_default_logger(std::make_shared<spdlog::logger>(
      "collector", std::make_shared<WarningSink>(lock.run, starter)));
  // A scheduler ends a job by signalling all its processes, and the program may go on for a while
  // after that. The collector must outlast it, and exits by itself once the program has.
  for (const int number : {SIGPIPE, SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2}) {
    std::signal(number, SIG_IGN);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  try {
    std::filesystem::current_path("/");
    Collect(lock, starter == Starter::kLauncher ? STDERR_FILENO : -1);
    return 0;
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
    return 1;
  }
}

void CollectInForeground(const Path& path) {
  const Path run = std::filesystem::canonical(FindRun(path).folder);
  for (const RingFolder& folder : AllRingFolders(run)) {
    if (!std::filesystem::exists(folder.path)) {
      spdlog::warn("{} is not on this host; run this where {} leads", folder.path.native(),
                   folder.link.filename().native());
    } else if (const auto lock = CollectorLock::TryAcquire(run, folder)) {
      Collect(*lock, -1);
    } else {
      spdlog::warn("{} has a collector already", folder.path.native());
    }
  }
}

}  // namespace

int CollectCommand(const Path& run) {
  for (const RingFolder& folder : RingFoldersOfThisHost(run)) {
    if (IsFileAt(kLockDescriptor, folder.path)) {
      return CollectDetached({run, folder.link, File(folder.path, kLockDescriptor, nullptr)},
                             Starter::kShim);
    }
  }
  CollectInForeground(run);
  return 0;
}

void CollectInBackground(const CollectorLock& lock, int socket) {
  const pid_t child = fork();
  if (child != 0) {
    if (child > 0) waitpid(child, nullptr, 0);
    return;
  }
  setsid();
  if (fork() != 0) _exit(0);
  dup2(socket, STDERR_FILENO);
  dup2(lock.folder.descriptor(), kLockDescriptor);
  os::CloseFrom(kLockDescriptor + 1);
  for (const int kept : {STDERR_FILENO, kLockDescriptor}) fcntl(kept, F_SETFD, FD_CLOEXEC);
  _exit(CollectDetached({lock.run, lock.link, File(lock.folder.path(), kLockDescriptor, nullptr)},
                        Starter::kLauncher));
}

void StayOffTheNetwork() { unsetenv("DEBUGINFOD_URLS"); }

}  // namespace vramtrace
