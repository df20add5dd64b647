// Loads one of a GPU vendor's libraries at run time, and calls its functions by name. So vramtrace
// builds without them, and runs on a machine that has none.
#pragma once

#include <array>
#include <initializer_list>
#include <optional>
#include <vector>

#include "base/file.h"

namespace vramtrace {

// A buffer for a string that such a library fills in.
using VendorText = std::array<char, 256>;

// The library is never unloaded, since it may have started threads.
class VendorLibrary {
 public:
  static constexpr int kMissing = -1;

  // Loads the first of the `names` that it finds: in `folder`, and then in the system's folders.
  VendorLibrary(const Path& folder, std::initializer_list<const char*> names);

  // Returns the function's status, or kMissing if the function or the whole library is not there.
  template <typename... Arguments>
  int Call(const char* name, Arguments... arguments) const {
    auto* function = reinterpret_cast<int (*)(Arguments...)>(Find(name));
    return function != nullptr ? function(arguments...) : kMissing;
  }

  // Calls a function that gives its result through its last argument. Empty if it fails.
  template <typename Result, typename... Arguments>
  std::optional<Result> Get(const char* name, Arguments... arguments) const {
    Result result{};
    return Call(name, arguments..., &result) == 0 ? std::optional(result) : std::nullopt;
  }

  // Calls a function that fills in a list for a device, and returns `too_short` with the count that
  // it needs. Empty if it fails.
  template <typename Item>
  std::optional<std::vector<Item>> List(const char* name, void* device, int too_short) const {
    constexpr unsigned kRoomToSpare = 32;
    constexpr int kAttempts = 3;
    unsigned count = 0;
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      std::vector<Item> items(count += kRoomToSpare);
      const int status = Call(name, device, &count, items.data());
      if (status == too_short) continue;
      if (status != 0) break;
      items.resize(count);
      return items;
    }
    return std::nullopt;
  }

 private:
  void* Find(const char* name) const;

  void* handle_ = nullptr;
};

}  // namespace vramtrace
