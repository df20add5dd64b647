// What the unit tests share: a sink that collects records, a scratch folder, and plain GPU events.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <sstream>
#include <vector>

#include "base/file.h"
#include "replay/device.h"
#include "trace/records.h"

namespace vramtrace {

inline constexpr Device kGpu{DeviceKind::kCuda, 0};

struct Collected : RecordSink {
  void OnEvent(const Event& event) override { events.push_back(event); }
  void OnFact(const Fact& fact) override { facts.push_back(fact); }

  std::vector<Event> events;
  std::vector<Fact> facts;
};

// A test with an empty folder of its own.
class InFolder : public testing::Test {
 protected:
  InFolder() { std::filesystem::create_directories(folder_); }
  ~InFolder() override {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  const Path& folder() const { return folder_; }

 private:
  Path folder_ = Path(testing::TempDir()) / ("vramtrace-test-" + std::to_string(getpid()));
};

inline std::string ReadFile(const Path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

inline void WriteFile(const Path& path, std::string_view bytes) { std::ofstream(path) << bytes; }

inline Event GpuEvent(Action action, uint64_t address, uint64_t bytes = 0,
                      Api api = Api::kCudaRuntime) {
  return {.address = address,
          .bytes = bytes,
          .device_index = 0,
          .device_kind = DeviceKind::kCuda,
          .action = action,
          .api = api};
}

}  // namespace vramtrace
