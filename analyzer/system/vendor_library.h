// Loads one of a GPU vendor's libraries at run time, and calls its functions by name. So vramtrace
// builds without them, and runs on a machine that has none.
#pragma once

#include <array>
#include <initializer_list>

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

 private:
  void* Find(const char* name) const;

  void* handle_ = nullptr;
};

}  // namespace vramtrace
