// dump_ledger TRACE: every change to the ledger as a line of JSON, with exact totals and whole
// stacks, for tests that need more than the views show.
#include <iostream>
#include <nlohmann/json.hpp>

#include "format/names.h"
#include "replay/replay.h"
#include "run/read_process.h"

namespace vramtrace {
namespace {

using nlohmann::json;

class Printer : public LedgerObserver {
 public:
  explicit Printer(const Replay& replay) : replay_(replay) {}

  void OnChange(const Change& change) override {
    constexpr std::array kKinds = {"+", "-", "!"};
    const Block& block = change.block;
    const Shape* shape = replay_.catalog().FindShape(block.shape);
    const Symbol& site = replay_.sites()[change.site].symbol;
    const Totals& framework = change.account[Layer::kFramework].totals();
    const Totals& driver = change.account[Layer::kDriver].totals();
    const json line = {
        {"kind", kKinds.at(change.kind)},
        {"api", SourceName(block, replay_.sites())},
        {"device", block.device.Name()},
        {"address", block.address},
        {"bytes", block.bytes},
        {"stream", block.stream},
        {"imported", change.account[Layer::kImported].totals().live_bytes},
        {"shape", shape != nullptr ? json(shape->sizes) : json()},
        {"strides", shape != nullptr ? json(shape->strides) : json()},
        {"dtype", shape != nullptr ? DtypeName(*shape) : ""},
        {"file", site.file},
        {"line", site.line},
        {"python_stack", Stack(change.event.python_stack)},
        {"native_depth", replay_.catalog().Stack(change.event.native_stack).size()},
        {"counters",
         {framework.live_bytes, framework.peak_bytes, driver.live_bytes, driver.peak_bytes}}};
    std::cout << line << '\n';
  }

 private:
  json Stack(uint32_t id) const {
    json frames = json::array();
    for (const StackEntry& entry : replay_.catalog().Stack(id)) {
      frames.push_back({entry.symbol.file, entry.symbol.line, entry.symbol.function});
    }
    return frames;
  }

  const Replay& replay_;
};

}  // namespace
}  // namespace vramtrace

int main(int /*argc*/, char** argv) try {
  vramtrace::Replay replay{vramtrace::UserCode()};
  vramtrace::Printer printer(replay);
  replay.set_observer(&printer);
  vramtrace::Symbolizer symbolizer;
  return vramtrace::ReadProcess(argv[1], symbolizer, replay).complete() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
