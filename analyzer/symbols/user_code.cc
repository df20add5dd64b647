#include "symbols/user_code.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "host/library_paths.h"
#include "host/settings.h"
#include "host/text.h"

namespace vramtrace {
namespace {

using protocol::BaseName;
using protocol::HasAny;
using protocol::IsInstalled;
using protocol::IsVendorLibrary;
using protocol::StartsWithAny;

// Recognizes a file that torch.compile has generated, wherever its cache is. The file's name is a
// hash, and its folder's name is two letters of that hash.
bool IsNamedByHash(std::string_view file) {
  constexpr size_t kHashLength = 52;
  const std::string_view name = BaseName(file);
  if (name.size() < kHashLength || name.substr(kHashLength) != ".py") return false;
  return BaseName(file.substr(0, file.rfind('/'))) == name.substr(1, 2);
}

// Recognizes a file of vramtrace's own Python package, wherever that is installed.
bool IsInVramtracePackage(std::string_view file) {
  return BaseName(file.substr(0, file.rfind('/'))) == "vramtrace" &&
         StartsWithAny(BaseName(file), {"_", "pytest_plugin.py"});
}

bool IsLibraryHeader(std::string_view file) {
  return HasAny(file, {"/include/c++/", "/include/thrust/", "/include/cub/", "/include/cccl/",
                       "/include/cuda/std/", "/include/cuda/__", "/include/crt/", "/include/ATen/",
                       "/include/c10/", "/include/torch/", "/nvtx3/", "-linux/include/", "/tmpxft_",
                       ".cudafe1."}) ||
         StartsWithAny(BaseName(file), {"cuda_runtime.h", "hip_runtime_api.h", "vramtrace.h"});
}

bool Matches(const std::vector<std::string>& patterns, const std::string& path) {
  return std::any_of(patterns.begin(), patterns.end(), [&path](const std::string& pattern) {
    return protocol::PatternClaims(pattern, path.c_str());
  });
}

}  // namespace

UserCode UserCode::FromEnvironment(Patterns more) {
  for (const auto& [variable, patterns] : {std::pair(protocol::kMineVariable, &more.mine),
                                           std::pair(protocol::kNotMineVariable, &more.not_mine)}) {
    const char* text = protocol::Setting(variable);
    for (const auto pattern : absl::StrSplit(text != nullptr ? text : "", ':', absl::SkipEmpty()))
      patterns->emplace_back(pattern);
  }
  return UserCode(std::move(more));
}

bool UserCode::Claims(const std::string& path) const { return Matches(patterns_.mine, path); }
bool UserCode::Disowns(const std::string& path) const { return Matches(patterns_.not_mine, path); }

std::string_view PackageOf(std::string_view file) {
  constexpr std::string_view kFolder = "-packages/";
  const size_t start = file.rfind(kFolder);
  if (start == std::string_view::npos) return {};
  const size_t end = file.find('/', start + kFolder.size());
  return file.substr(start, end == std::string_view::npos ? end : end - start + 1);
}

bool UserCode::HasPythonFile(const std::string& file, const std::string& outermost_file) const {
  if (Disowns(file)) return false;
  if (Claims(file)) return true;
  if (file.starts_with('<')) {
    return StartsWithAny(file, {"<stdin>", "<python-input-", "<ipython-input-"}) ||
           (file == "<string>" && file == outermost_file);
  }
  return !IsInstalled(file) && !HasAny(file, {"/torchinductor_", "/.triton/"}) &&
         !IsNamedByHash(file) && !IsInVramtracePackage(file);
}

bool UserCode::HasNativeFrame(const std::string& module, const std::string& file,
                              std::string_view function) const {
  if (Disowns(file) || Disowns(module)) return false;
  if (Claims(file) || Claims(module)) return true;
  return !module.empty() && !IsInstalled(module) && !IsVendorLibrary(module) &&
         !IsPythonInterpreter(module, function) && !IsInstalled(file) && !IsLibraryHeader(file) &&
         !StartsWithAny(function, {"std::", "__gnu_cxx::", "thrust::", "cub::", "cuda::std::"});
}

bool IsPythonInterpreter(std::string_view module, std::string_view function) {
  return StartsWithAny(BaseName(module), {"python3", "libpython3"}) ||
         BaseName(module) == "python" || BaseName(module) == "Python" ||
         function.starts_with("_PyEval_");
}

}  // namespace vramtrace
