// FUZZ_TARGET names the target. If FUZZ_SEEDS names a folder, the target's seeds are put there.
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "checks.h"
#include "host/settings.h"
#include "targets.h"

namespace vramtrace::fuzz {
namespace {

const Target* g_target = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = protocol::Setting("FUZZ_TARGET");
  g_target = std::find_if(kTargets.begin(), kTargets.end(), [name](const Target& target) {
    return name != nullptr && target.name == name;
  });
  Require(g_target != kTargets.end(), "FUZZ_TARGET is file, records or rings");
  if (const char* folder = protocol::Setting("FUZZ_SEEDS")) {
    int number = 0;
    for (const std::string& seed : g_target->Seeds()) {
      File(fmt::format("{}/seed-{}", folder, ++number), O_WRONLY | O_CREAT | O_TRUNC).Write(seed);
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  g_target->run({reinterpret_cast<const char*>(data), size});
  return 0;
}

}  // namespace vramtrace::fuzz
