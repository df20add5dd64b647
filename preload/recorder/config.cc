#include "recorder/config.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "base/system.h"
#include "host/settings.h"
#include "loader/real_function.h"
#include "protocol/ring.h"
#include "recorder/os.h"

namespace vramtrace::shim {

constinit Config g_config{};

namespace {

using protocol::FormatPath;
using protocol::PathBuffer;
using protocol::Setting;

// The storage for one environment variable that the shim sets. bash has its own setenv, which does
// not work before main. libc's putenv always works, but keeps the pointer that it is given.
class Variable {
 public:
  bool Set(const char* name, const char* directory, const char* value);
  const char* value() const { return std::strchr(text_.data(), '=') + 1; }

 private:
  PathBuffer text_{};
};

constinit LibcFunction<int(char*)> g_putenv("putenv");

bool Variable::Set(const char* name, const char* directory, const char* value) {
  if (!FormatPath(text_, "%s=%s%s%s", name, directory, *directory == '\0' ? "" : "/", value))
    return false;
  if (!IsLate()) return g_putenv.get()(text_.data()) == 0;
  for (const char*& entry : g_config.late_variables) {
    if (entry == nullptr) entry = text_.data();
    if (entry == text_.data()) return true;
  }
  return false;
}

// Children may start in other directories, so they get the path in absolute form.
const char* MakeAbsolute(Variable& storage, const char* name, const char* path) {
  static PathBuffer directory;
  if (path == nullptr || *path == '/') return path;
  if (getcwd(directory.data(), directory.size()) == nullptr) return nullptr;
  return storage.Set(name, directory.data(), path) ? storage.value() : nullptr;
}

bool IsDirectlyUnder(const char* path, const char* folder) {
  const size_t length = std::strlen(folder);
  return std::strncmp(path, folder, length) == 0 && std::strrchr(path, '/') == path + length;
}

// Puts the job's identity in the environment, for child processes, or clears one that was
// inherited.
void PassOn(const protocol::JobIdentity& identity) {
  static Variable storage;
  std::array<char, 2 * sizeof(identity.job) + 24> text{};
  if (identity.job[0] != '\0') {
    std::snprintf(text.data(), text.size(), "%s/%s/%" PRId64, identity.job.data(),
                  identity.rank_claim.data(), identity.start_unix_us);
  }
  if (text[0] != '\0' || Setting(protocol::kJobIdentityVariable) != nullptr) {
    storage.Set(protocol::kJobIdentityVariable, "", text.data());
  }
}

protocol::JobIdentity InheritedJobIdentity() {
  protocol::JobIdentity identity{};
  const char* text = Setting(protocol::kJobIdentityVariable);
  for (protocol::JobIdentity::Name* name : {&identity.job, &identity.rank_claim}) {
    const char* end = text != nullptr ? std::strchr(text, '/') : nullptr;
    if (end == nullptr) return {};
    std::snprintf(name->data(), name->size(), "%.*s", static_cast<int>(end - text), text);
    text = end + 1;
  }
  identity.start_unix_us = std::strtoll(text, nullptr, 10);
  return identity;
}

bool IsLaunchedHere() {
  const char* host = Setting(protocol::kLaunchedVariable);
  return host != nullptr && std::strcmp(host, protocol::ThisHost().data()) == 0;
}

void ChooseRun(const char* chosen_out) {
  static Variable out_storage;
  static Variable run_storage;
  const char* inherited = Setting(protocol::kRunVariable);
  const char* out = chosen_out != nullptr ? chosen_out : Setting(protocol::kOutVariable);
  if (inherited != nullptr && *inherited == '/' &&
      (out == nullptr || IsDirectlyUnder(inherited, out))) {
    FormatPath(g_config.run, "%s", inherited);
    g_config.job_identity = InheritedJobIdentity();
    g_config.launched = IsLaunchedHere();
    return;
  }
  out = MakeAbsolute(out_storage, protocol::kOutVariable,
                     out != nullptr ? out : protocol::kDefaultOut);
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  if (out == nullptr || !protocol::NameRun(g_config.run, out, now)) {
    g_config.run[0] = '\0';
    return;
  }
  if (out == chosen_out) out_storage.Set(protocol::kOutVariable, "", out);
  run_storage.Set(protocol::kRunVariable, "", g_config.run.data());
  g_config.began_run = true;
  g_config.launched = false;
  g_config.job_identity = protocol::JobIdentityFromLauncher(now);
  PassOn(g_config.job_identity);
  // This is a new run, so a launcher further out, which has another, will not wait for its logs.
  static Variable launched_storage;
  if (Setting(protocol::kLaunchedVariable) != nullptr) {
    launched_storage.Set(protocol::kLaunchedVariable, "", "");
  }
}

uint64_t SizeSetting(const char* variable, uint64_t fallback) {
  const char* text = Setting(variable);
  if (text == nullptr) return fallback;
  if (const uint64_t bytes = protocol::ParseSize(text)) return bytes;
  g_config.bad_size_variable = variable;
  return fallback;
}

}  // namespace

void LoadConfig(const char* out) {
  static Variable ring_dir_storage;
  if (IsLaunchedHere() && protocol::CountSetting(protocol::kLauncherVariable) == getppid()) {
    g_config.launcher = getppid();
  }
  ChooseRun(out);
  static PathBuffer ring_dir;
  const char* chosen = MakeAbsolute(ring_dir_storage, protocol::kRingDirVariable,
                                    Setting(protocol::kRingDirVariable));
  // The path is copied, since programs write over their environment to set their title.
  if (chosen != nullptr && FormatPath(ring_dir, "%s", chosen)) g_config.ring_dir = ring_dir.data();
  // A source file that has changed since this time may not be what the program runs.
  g_config.loaded_unix_us =
      static_cast<int64_t>(Microseconds(CLOCK_REALTIME) - os::TimeBeforeShimUs());
  g_config.rank = protocol::Rank();
  g_config.ring_bytes = std::bit_ceil(
      std::clamp(SizeSetting(protocol::kRingSizeVariable, protocol::kDefaultRingBytes),
                 protocol::kMinRingBytes, protocol::kMaxRingBytes));
  g_config.max_backlog = SizeSetting(protocol::kMaxBacklogVariable, protocol::kDefaultMaxBacklog);
  SizeSetting(protocol::kMaxSizeVariable, 0);  // The collector has no terminal to warn on.
  g_config.operators = protocol::IsSwitchedOn(protocol::kOpsVariable);
  g_config.keepers = !protocol::IsSwitchedOn(protocol::kNoKeepersVariable);
  const char* keeper_time = Setting(protocol::kKeeperTimeVariable);
  const uint64_t seconds = keeper_time != nullptr ? protocol::ParseSeconds(keeper_time) : 1;
  g_config.has_bad_keeper_time = seconds == 0;
  g_config.long_walk_us = std::max<uint64_t>(seconds, 1) * 1'000'000;
  g_config.ranges = !protocol::IsSwitchedOn(protocol::kNoRangesVariable);
  g_config.check_stacks = protocol::IsSwitchedOn(protocol::kCheckStacksVariable);
  g_config.keeps_command = protocol::IsSwitchedOn(protocol::kKeepCommandVariable);
  if (const char* mine = Setting(protocol::kMineVariable)) FormatPath(g_config.mine, "%s", mine);
  g_config.native_stacks = protocol::IsSwitchedOn(protocol::kNativeVariable);
}

}  // namespace vramtrace::shim
