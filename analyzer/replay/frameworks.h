// The table of frameworks: all that the analyzer knows of each one in particular. A new framework
// is one row in frameworks.cc.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "replay/labels.h"

namespace vramtrace {

// An index into the table.
using FrameworkId = uint8_t;
inline constexpr FrameworkId kNoFramework = 0;
// The framework whose hooks report tensors.
inline constexpr FrameworkId kPyTorch = 1;

// Says something of the Python functions that it matches.
template <typename Value>
struct FunctionRule {
  bool Matches(std::string_view path, std::string_view function) const {
    return (functions.empty() || std::count(functions.begin(), functions.end(), function) > 0) &&
           path.find(file) != std::string_view::npos;
  }

  std::string_view file;                    // A part of its path. Empty for any file.
  std::vector<std::string_view> functions;  // Empty for any function.
  Value value;
};

// Whatever a framework lacks is empty.
struct Framework {
  using Patterns = std::vector<std::string_view>;

  std::string_view name = {};
  Patterns libraries = {};  // Parts of the paths of its native libraries.

  // Its caching allocator, by the starts of its libraries' file names. What the allocator takes
  // from the driver is a segment, unless `bypasses_cache` holds for its innermost function on the
  // stack.
  Patterns allocator_libraries = {};
  bool (*bypasses_cache)(std::string_view function) = nullptr;
  // Whether a caller of that allocator takes scratch memory, and not a tensor.
  bool (*takes_workspaces)(std::string_view module, std::string_view function) = nullptr;

  // The pool that its hooks report, and one for the tensors that lie in a mapped file.
  std::string_view pool = {};
  std::string_view file_pool = {};
  std::string_view blocks_word = {};  // "arrays"
  bool opens_every_gpu = false;       // So a context that it never uses is no mistake.

  // An allocator that takes most of the device in one block: a part of its functions' names, the
  // setting that makes it allocate each buffer by itself, and the one that makes it grow on demand.
  std::string_view arena_allocator = {};
  std::string_view arena_setting = {};
  std::string_view growth_setting = {};

  // A language model's tensors, by their names: the layer of one, and whether it has a row for each
  // token of the context. Then the options that set how many of each there are.
  std::optional<uint32_t> (*layer_of)(std::string_view name) = nullptr;
  bool (*grows_with_context)(std::string_view name) = nullptr;
  std::string_view layers_option = {};
  std::string_view context_option = {};
  // What to change if there is no room for a block of that category.
  std::vector<std::pair<Category, std::string_view>> remedies = {};

  std::vector<FunctionRule<Phase>> phases = {};
  // What the blocks are that such a function allocates, unless an event tells more.
  std::vector<FunctionRule<Category>> categories = {};
  std::string_view checkpoint_file =
      {};  // What is saved under it is dropped, and made again later.

  std::string_view tensor_class = {};  // As the log shows it.
  std::string_view dtype_prefix = {};

  // Advice for its allocator.
  std::string_view fragmentation_setting = {};  // Lets a segment grow, so that gaps can merge.
  std::string_view release_call = {};           // Gives the cache back to the driver.
  std::string_view limit_setting = {};          // Caps the process below the device's capacity.

  // How its optimizers' functions that copy all parameters at once begin, and how to avoid them.
  std::string_view bulk_update_prefix = {};
  std::string_view bulk_update_setting = {};
};

// The row of kNoFramework comes first, and is empty.
const std::vector<Framework>& Frameworks();

FrameworkId FrameworkOfLibrary(std::string_view module);
FrameworkId FrameworkOfPool(std::string_view pool);

// Null unless the library holds a framework's caching allocator.
const Framework* FrameworkOfAllocator(std::string_view module);

bool TakesArenas(std::string_view function);

std::optional<Category> CategoryOf(std::string_view python_file, std::string_view function);
Phase PhaseOf(std::string_view python_file, std::string_view function);

}  // namespace vramtrace
