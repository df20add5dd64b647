// dump_walks TRACE: each walk for keepers as a line of JSON, with its pause and what it found.
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "format/keepers.h"
#include "replay/replay.h"
#include "run/read_process.h"

namespace vramtrace {
namespace {

class Printer : public LedgerObserver {
 public:
  explicit Printer(const Replay& replay) : replay_(replay) {}

  void OnChange(const Change& /*change*/) override {}
  void OnWalk(const Event& event, const Block* kept) override {
    if (kept != nullptr) {
      ++blocks_[FormatKeeperPath(kept->labels.keeping.path, replay_.catalog())];
      return;
    }
    const nlohmann::json line = {{"time_us", event.time_us},
                                 {"pause_us", event.bytes},
                                 {"objects", event.address},
                                 {"is_whole", event.context == protocol::kWalkedAll},
                                 {"blocks", blocks_}};
    std::cout << line << '\n';
    blocks_.clear();
  }

 private:
  const Replay& replay_;
  std::map<std::string, uint64_t> blocks_;
};

}  // namespace
}  // namespace vramtrace

int main(int /*argc*/, char** argv) try {
  vramtrace::Replay replay{vramtrace::UserCode()};
  vramtrace::Printer printer(replay);
  replay.set_observer(&printer);
  vramtrace::Symbolizer symbolizer;
  vramtrace::ReadProcess(argv[1], symbolizer, replay);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
