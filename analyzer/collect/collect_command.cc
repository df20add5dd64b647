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

#include "base/error.h"
#include "base/os.h"
#include "collect/collector.h"
#include "host/ring_folder.h"
#include "run/find_runs.h"
#include "views/live_logs.h"
#include "views/text.h"

namespace vramtrace {
namespace {

constexpr int kLock = protocol::kCollectorLockDescriptor;

enum class Starter { kLauncher, kShim };

// Unlike spdlog's file sinks, it leaves no file unless there is something to say.
class WarningSink : public spdlog::sinks::base_sink<std::mutex> {
 public:
  WarningSink(Path run, Starter starter) : run_(std::move(run)), starter_(starter) {}

 protected:
  void sink_it_(const spdlog::details::log_msg& message) override {
    const std::string text = Printable({message.payload.data(), message.payload.size()});
    const auto now = message.time.time_since_epoch() / std::chrono::microseconds(1);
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

class NoLogs : public TraceFollower {
  void Follow(const Path& /*trace*/) override {}
  bool Finish(const Path& /*trace*/) override { return true; }
};

// Each process costs a few descriptors.
void AllowManyFiles() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

// `caller` becomes readable when no more processes are expected. It is -1 if that is so already.
void Collect(const CollectorSeat& seat, int caller) {
  StayOffTheNetwork();
  AllowManyFiles();
  std::signal(SIGXFSZ, SIG_IGN);
  std::unique_ptr<TraceFollower> logs = std::make_unique<NoLogs>();
  if (!protocol::IsSwitchedOn(protocol::kNoLogVariable)) {
    logs = std::make_unique<LiveLogs>(UserCode::FromEnvironment());
  }
  Collector collector(seat, *logs);
  for (pollfd call{.fd = caller, .events = POLLIN, .revents = 0}; !collector.has_left();) {
    const auto pause = collector.Step(call.fd < 0);
    if (poll(&call, 1, static_cast<int>(pause.count())) > 0) call.fd = -1;
  }
}

int CollectDetached(const CollectorSeat& seat, Starter starter) {
  spdlog::set_default_logger(std::make_shared<spdlog::logger>(
      "collector", std::make_shared<WarningSink>(seat.run, starter)));
  // A scheduler ends a job by sending SIGTERM to all its processes, and the program may go on for a
  // while. The collector leaves when that has.
  for (const int number : {SIGPIPE, SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2}) {
    std::signal(number, SIG_IGN);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  try {
    std::filesystem::current_path("/");
    Collect(seat, starter == Starter::kLauncher ? STDERR_FILENO : -1);
    return 0;
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
    return 1;
  }
}

void CollectByHand(const Path& path) {
  const Path run = std::filesystem::canonical(FindRun(path).folder);
  for (const RingFolder& folder : AllRingFolders(run)) {
    if (!std::filesystem::exists(folder.path)) {
      spdlog::warn("{} is not on this host; run this where {} leads", folder.path.native(),
                   folder.link.filename().native());
    } else if (const auto seat = CollectorSeat::TryToTake(run, folder)) {
      Collect(*seat, -1);
    } else {
      spdlog::warn("{} has a collector already", folder.path.native());
    }
  }
}

}  // namespace

int CollectCommand(const Path& run) {
  for (const RingFolder& folder : RingFoldersOfThisHost(run)) {
    if (IsFileAt(kLock, folder.path)) {
      return CollectDetached({run, folder.link, File(folder.path, kLock, nullptr)}, Starter::kShim);
    }
  }
  CollectByHand(run);
  return 0;
}

void CollectInBackground(const CollectorSeat& seat, int socket) {
  const pid_t child = fork();
  if (child != 0) {
    if (child > 0) waitpid(child, nullptr, 0);
    return;
  }
  setsid();
  if (fork() != 0) _exit(0);
  dup2(socket, STDERR_FILENO);
  dup2(seat.folder.descriptor(), kLock);
  os::CloseFrom(kLock + 1);
  for (const int kept : {STDERR_FILENO, kLock}) fcntl(kept, F_SETFD, FD_CLOEXEC);
  _exit(CollectDetached({seat.run, seat.link, File(seat.folder.path(), kLock, nullptr)},
                        Starter::kLauncher));
}

void StayOffTheNetwork() { unsetenv("DEBUGINFOD_URLS"); }

}  // namespace vramtrace
