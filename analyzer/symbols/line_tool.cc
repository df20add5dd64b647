#include "symbols/line_tool.h"

#include <fmt/format.h>

#include <charconv>

#include "base/coprocess.h"
#include "symbols/names.h"

namespace vramtrace {
namespace {

// `place` is "FILE:LINE".
void Add(std::vector<Symbol>& symbols, const std::string& function, std::string_view place) {
  const size_t colon = place.rfind(':');
  uint32_t line = 0;
  if (colon == std::string_view::npos) return;
  std::from_chars(place.data() + colon + 1, place.data() + place.size(), line);
  if (line == 0) return;
  symbols.push_back({ShortFunctionName(function.c_str()),
                     AbsoluteSourcePath(std::string(place.substr(0, colon)), ""), line});
}

// atos prints each frame as "FUNCTION (in MODULE) (FILE:LINE)", and echoes an unknown address.
class Atos : public ModuleSymbols {
 public:
  Atos(const Path& file, const char* architecture)
      : process_({"atos", "-i", "-fullPath", "-arch", architecture, "-o", file}) {}

  std::vector<Symbol> LookUp(uint64_t address) override {
    // This unknown address is sent after the real one, so that its echo marks the end of the
    // answer.
    constexpr std::string_view kNowhere = "0x7fffffffffffabcd";
    process_.Write(fmt::format("{:#x}\n{}\n", address, kNowhere));
    std::vector<Symbol> symbols;
    for (std::string text; !(text = process_.ReadLine()).starts_with(kNowhere);) {
      const size_t module = text.find(" (in ");
      const size_t place = text.find(") (", module);
      if (place == std::string::npos) continue;
      Add(symbols, text.substr(0, module), std::string_view(text).substr(place + 3));
    }
    return symbols;
  }

 private:
  Coprocess process_;
};

// llvm-symbolizer prints two lines for each frame, the function and "FILE:LINE:COLUMN". An empty
// line ends the answer.
class LlvmSymbolizer : public ModuleSymbols {
 public:
  LlvmSymbolizer(const Path& file, const char* architecture)
      : process_({"llvm-symbolizer", "--no-demangle", "--obj=" + file.native(),
                  fmt::format("--default-arch={}", architecture)}) {}

  std::vector<Symbol> LookUp(uint64_t address) override {
    process_.Write(fmt::format("{:#x}\n", address));
    std::vector<Symbol> symbols;
    for (std::string function; !(function = process_.ReadLine()).empty();) {
      const std::string place = process_.ReadLine();
      Add(symbols, function, std::string_view(place).substr(0, place.rfind(':')));
    }
    return symbols;
  }

 private:
  Coprocess process_;
};

}  // namespace

std::unique_ptr<ModuleSymbols> StartAtos(const Path& file, const char* architecture) {
  return std::make_unique<Atos>(file, architecture);
}

std::unique_ptr<ModuleSymbols> StartLlvmSymbolizer(const Path& file, const char* architecture) {
  return std::make_unique<LlvmSymbolizer>(file, architecture);
}

}  // namespace vramtrace
