#include "cli/collect_command.h"

#include <fcntl.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "base/os.h"
#include "protocol/run_folder.h"
#include "views/live_logs.h"

namespace vramtrace {
namespace {

// Unlike spdlog's file sinks, it leaves no file unless there is something to say.
class AppendingSink : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit AppendingSink(Path path) : path_(std::move(path)) {}

 protected:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t text;
    formatter_->format(message, text);
    std::ofstream(path_, std::ios::app) << std::string_view(text.data(), text.size());
  }
  void flush_() override {}

 private:
  Path path_;
};

int CollectUntilDone(const CollectorSeat& seat) {
  spdlog::set_default_logger(std::make_shared<spdlog::logger>(
      "collector", std::make_shared<AppendingSink>(seat.run / "collector.log")));
  // The shim blocks every signal to start us.
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  try {
    std::filesystem::current_path("/");
    LiveLogs logs(UserCode::FromEnvironment());
    Collector collector(seat, logs);
    while (!collector.has_left()) std::this_thread::sleep_for(collector.Step(true));
    return 0;
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
    return 1;
  }
}

}  // namespace

int CollectCommand(const Path& run) { return CollectUntilDone(CollectorSeat::Take(run, true)); }

void CollectInBackground(const CollectorSeat& seat) {
  if (fork() != 0) return;
  setsid();
  // It must hold none of the pipes that the launcher was given.
  constexpr int kLock = protocol::kCollectorLockDescriptor;
  dup2(seat.folder.descriptor(), kLock);
  os::CloseFrom(kLock + 1);
  dup2(STDOUT_FILENO, STDERR_FILENO);
  _exit(CollectUntilDone({seat.run, seat.link, File(seat.folder.path(), kLock, nullptr)}));
}

void StayOffTheNetwork() { unsetenv("DEBUGINFOD_URLS"); }

}  // namespace vramtrace
