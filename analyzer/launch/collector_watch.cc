#include "launch/collector_watch.h"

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

// A collector that dies of what it reads would die again.
constexpr int kMostStarts = 8;

bool AwaitsCollector(const Path& page) {
  try {
    const auto rings = RingReader::Open(page, RingReader::kOnlooker);
    return rings == nullptr ||
           (rings->collection() == protocol::Collection::kUnderWay && rings->ProcessIsEnding());
  } catch (const Error&) {
    return false;  // No collector can read it either.
  }
}

}  // namespace

CollectorWatch::Seat CollectorWatch::Fill(const RingFolder& folder) {
  const std::optional<CollectorSeat> seat =
      reserved_ ? std::exchange(reserved_, std::nullopt) : CollectorSeat::TryToTake(run_, folder);
  if (!seat) return Seat::kOccupied;
  std::array<int, 2> ends{};
  if (starts_ == kMostStarts || socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) {
    return Seat::kVacant;
  }
  ++starts_;
  sockets_.emplace_back("the collector", ends[0], nullptr);
  const File theirs("the launcher", ends[1], nullptr);
  if (last_call_) shutdown(ends[0], SHUT_WR);
  CollectInBackground(*seat, theirs.descriptor());
  return Seat::kOccupied;
}

void CollectorWatch::RelayWarnings() const {
  std::array<char, 4096> text{};
  for (const File& socket : sockets_) {
    for (ssize_t size = 0;
         (size = recv(socket.descriptor(), text.data(), text.size(), MSG_DONTWAIT)) > 0;) {
      std::fwrite(text.data(), 1, static_cast<size_t>(size), stderr);
    }
  }
}

void CollectorWatch::Begin() {
  const std::optional<RingFolder> folder = CreateRingFolder(run_);
  if (folder) reserved_ = CollectorSeat::TryToTake(run_, *folder);
}

void CollectorWatch::Cancel() {
  if (reserved_)
    protocol::RemoveRingFolder(reserved_->folder.path().c_str(), reserved_->link.c_str());
}

void CollectorWatch::Tend() {
  RelayWarnings();
  try {
    if (starts_ == kMostStarts) return;
    if (const std::optional<RingFolder> folder = CreateRingFolder(run_)) Fill(*folder);
  } catch (const Error& error) {
    spdlog::debug("the shim finds another place, and says so: {}", error.what());
  }
}

void CollectorWatch::CallLast() {
  last_call_ = true;
  starts_ = std::min(starts_, kMostStarts - 2);
  for (const File& socket : sockets_) shutdown(socket.descriptor(), SHUT_WR);
}

bool CollectorWatch::HasPulse(const Path& folder) {
  std::error_code gone;
  const Pulse now{std::filesystem::last_write_time(folder, gone), Clock::now()};
  Pulse& last = pulses_.try_emplace(folder, now).first->second;
  if (last.touched != now.touched) last = now;
  return now.seen - last.seen < std::chrono::microseconds(protocol::kCollectorTimeoutUs);
}

bool CollectorWatch::IsSettled(bool tidy) {
  bool settled = true;
  std::optional<Path> stuck;
  for (const RingFolder& folder : RingFoldersOfThisHost(run_)) {
    const std::vector<Path> pages = ListBySuffix(folder.path, protocol::kPageSuffix);
    const bool awaited = pages.empty() ? tidy && ListBySuffix(folder.path, "").empty()
                                       : std::any_of(pages.begin(), pages.end(), AwaitsCollector);
    if (!awaited) continue;
    if (Fill(folder) == Seat::kOccupied && HasPulse(folder.path)) {
      settled = false;
    } else if (!pages.empty()) {
      stuck = folder.path;
    }
  }
  RelayWarnings();
  if (settled && stuck && !std::exchange(gave_up_, true)) {
    spdlog::warn(
        "the collector has stopped, so the logs are unfinished; every view reads the last "
        "events from {}",
        stuck->native());
  }
  return settled;
}

}  // namespace vramtrace
