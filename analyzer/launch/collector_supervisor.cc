#include "launch/collector_supervisor.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

#include "base/error.h"
#include "collect/collect_command.h"
#include "host/ring_folder.h"
#include "run/find_runs.h"
#include "run/ring_reader.h"

namespace vramtrace {
namespace {

// Restarts are limited, since a collector that crashes on what it reads would crash again.
constexpr int kMaxStarts = 8;

// Whether the page's process has ended and is not yet collected, or has not yet filled in its page.
bool AwaitsCollector(const Path& page) {
  try {
    const auto rings = RingReader::Open(page, RingReader::kReadOnly);
    return rings == nullptr ||
           (rings->collection() == protocol::Collection::kUnderWay && rings->ProcessIsEnding());
  } catch (const Error&) {
    return false;  // No collector can read it either.
  }
}

}  // namespace

bool CollectorSupervisor::EnsureCollector(const RingFolder& folder) {
  const std::optional<CollectorLock> lock =
      reserved_ ? std::exchange(reserved_, std::nullopt) : CollectorLock::TryAcquire(run_, folder);
  if (!lock) return true;
  std::array<int, 2> ends{};
  if (starts_ == kMaxStarts || socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) {
    return false;
  }
  ++starts_;
  sockets_.emplace_back("the collector", ends[0], nullptr);
  const File theirs("the launcher", ends[1], nullptr);
  if (shutting_down_) shutdown(ends[0], SHUT_WR);
  CollectInBackground(*lock, theirs.descriptor());
  return true;
}

void CollectorSupervisor::RelayWarnings() const {
  std::array<char, 4096> text{};
  for (const File& socket : sockets_) {
    for (ssize_t size = 0;
         (size = recv(socket.descriptor(), text.data(), text.size(), MSG_DONTWAIT)) > 0;) {
      std::fwrite(text.data(), 1, static_cast<size_t>(size), stderr);
    }
  }
}

void CollectorSupervisor::Begin() {
  const std::optional<RingFolder> folder = CreateRingFolder(run_);
  if (folder) reserved_ = CollectorLock::TryAcquire(run_, *folder);
}

void CollectorSupervisor::Cancel() {
  if (reserved_)
    protocol::RemoveRingFolder(reserved_->folder.path().c_str(), reserved_->link.c_str());
}

void CollectorSupervisor::Poll() {
  RelayWarnings();
  try {
    if (starts_ == kMaxStarts) return;
    if (const std::optional<RingFolder> folder = CreateRingFolder(run_)) EnsureCollector(*folder);
  } catch (const Error& error) {
    spdlog::debug("the shim finds another place, and says so: {}", error.what());
  }
}

void CollectorSupervisor::BeginShutdown() {
  shutting_down_ = true;
  starts_ = std::min(starts_, kMaxStarts - 2);  // Finishing always gets two more attempts.
  for (const File& socket : sockets_) shutdown(socket.descriptor(), SHUT_WR);
}

bool CollectorSupervisor::HasHeartbeat(const Path& folder) {
  std::error_code gone;
  const Heartbeat now{std::filesystem::last_write_time(folder, gone), Clock::now()};
  Heartbeat& last = heartbeats_.try_emplace(folder, now).first->second;
  if (last.touched != now.touched) last = now;
  return now.seen - last.seen < std::chrono::microseconds(protocol::kCollectorTimeoutUs);
}

bool CollectorSupervisor::IsFinished(bool wait_for_removal) {
  bool finished = true;
  std::optional<Path> stuck;
  for (const RingFolder& folder : RingFoldersOfThisHost(run_)) {
    const std::vector<Path> pages = ListBySuffix(folder.path, protocol::kPageSuffix);
    const bool awaited = pages.empty() ? wait_for_removal && ListBySuffix(folder.path, "").empty()
                                       : std::any_of(pages.begin(), pages.end(), AwaitsCollector);
    if (!awaited) continue;
    if (EnsureCollector(folder) && HasHeartbeat(folder.path)) {
      finished = false;
    } else if (!pages.empty()) {
      stuck = folder.path;
    }
  }
  RelayWarnings();
  if (finished && stuck && !std::exchange(gave_up_, true)) {
    spdlog::warn(
        "the collector has stopped, so the logs are unfinished; every view reads the last "
        "events from {}",
        stuck->native());
  }
  return finished;
}

}  // namespace vramtrace
