#include "run/find_runs.h"
#include "targets.h"
#include "trace/reader.h"

namespace vramtrace::fuzz {
namespace {

struct Records : RecordSink {
  void OnEvent(const Event& event) override { all.emplace_back(event); }
  void OnFact(const Fact& fact) override { all.emplace_back(fact); }

  std::vector<Record> all;
};

Records Facts() {
  Records records;
  for (const Fact& fact : std::vector<Fact>{
           ProcessInfo{7, 1, 1'700'000'000'000'000, "node", "/project", "python train.py", 6},
           Name{"cuDevicePrimaryCtxRelease"},
           Notice{"something"},
           Label{"step"},
           Cell{"pipe.py", "Cell In[1]", 1, "a\nb"},
           Module{"/project/solver", "id"},
           Module{"/lib/libc10_cuda.so", ""},
           Module{"/jaxlib/xla.so", ""},
           Code{"train.py", "main"},
           Code{"pipe.py", "load"},
           AddressSymbols{1, 16, {{"cudaMalloc", "", 0}, {"exit", "/project/a.cc", 3}}},
           AddressSymbols{3, 16, {{"BFCAllocator::Extend", "", 0}}, Missing::kOtherBuild},
           SourceLine{"/project/train.py", 2, "x = y"},
           SourceLine{"/project/a.cc", 3, "", Missing::kChanged},
           Frame{0, FrameKind::kNative, 1, 16},
           Frame{1, FrameKind::kNative, 2, 16},
           Frame{1, FrameKind::kNative, 3, 16},
           Frame{0, FrameKind::kPython, 1, 2},
           Frame{0, FrameKind::kPython, 1, 3},
           Frame{5, FrameKind::kPython, 2, 1},
           Shape{64, 4, 6, {2, 8}, {8, 1}},
           DeviceIdentity{DeviceKind::kCuda, 0, "GPU-1", "/lib/libcuda.so.1"},
           HostSample{1, 2, 3}}) {
    records.OnFact(fact);
  }
  return records;
}

Event Call(Action action, Api api, uint32_t n) {
  return {.address = 64 + n % 2 * 32,
          .bytes = 64,
          .native_stack = n % 4,
          .python_stack = n % 3 == 0 ? 0 : 4 + n / 3 % 3,
          .shape = n / 2 % 2,
          .device_index = 0,
          .device_kind = DeviceKind::kCuda,
          .action = action,
          .api = api,
          .context = 1,
          .name = 1,
          .object = 64 + n / 2 % 2 * 32};
}

std::vector<Record> EveryAction(Api api, Memory memory) {
  Records records = Facts();
  for (uint32_t n = 4; n < 4 * (static_cast<uint32_t>(Action::kSample) + 1); n += 1 + n % 3 / 2) {
    Event event = Call(static_cast<Action>(n / 4), api, n);
    event.memory = memory;
    records.OnEvent(event);
  }
  records.OnEvent({.bytes = 1 << 20, .action = Action::kAreWeights});
  for (const Action action : {Action::kBeginRegion, Action::kMark, Action::kEndRegion}) {
    records.OnEvent({.python_stack = 6, .action = action, .object = 1});
  }
  records.OnFact(DeviceSample{9, DeviceKind::kCuda, 0, SampleReach::kProcess, 100, 200, 300});
  records.OnFact(Progress{0, 9, 1});
  records.OnFact(End{Ending::kExited});
  return records.all;
}

// Long enough to fold.
std::vector<Record> Loop() {
  Records records = Facts();
  for (uint32_t n = 0; n < 100; ++n) {
    Event event = Call(n % 2 == 0 ? Action::kAllocate : Action::kFree, Api::kTorch, 1 + n % 2 * 4);
    event.object = 0;
    records.OnEvent(event);
  }
  return records.all;
}

}  // namespace

std::vector<std::string> Target::Seeds() const {
  std::vector<std::vector<Record>> sources = {Loop(),
                                              EveryAction(Api::kCudaDriver, Memory::kPhysical),
                                              EveryAction(Api::kCudaRuntime, Memory::kCounted),
                                              EveryAction(Api::kHip, Memory::kStreamOrdered),
                                              EveryAction(Api::kMetal, Memory::kOverlay),
                                              EveryAction(Api::kPool, Memory::kLinear),
                                              EveryAction(Api::kTorch, Memory::kLinear)};
  // Short inputs run many times faster.
  for (size_t i = 0, count = sources.size(); i < count; ++i) {
    std::vector<Record> few;
    for (size_t n = Facts().all.size(); n < sources[i].size(); n += 4) few.push_back(sources[i][n]);
    sources.push_back(std::move(few));
  }
  for (const Path& trace : ListBySuffix(STORED_TRACES, ".vrt")) {
    TraceReader reader(trace);
    if (reader.FindCheckpoints().is_thinned()) continue;
    Records records;
    reader.ReadAll(records);
    sources.push_back(std::move(records.all));
  }
  std::vector<std::string> seeds;
  for (std::vector<Record>& records : sources) {
    while (input_from(records).size() > kMaxInputBytes) records.resize(records.size() * 3 / 4);
    seeds.push_back(input_from(records));
  }
  return seeds;
}

}  // namespace vramtrace::fuzz
