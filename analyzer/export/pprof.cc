// A heap profile, by pprof's profile.proto. Its fields may come in any order, so each string,
// function and location is written when it is first needed.
#include <array>
#include <map>

#include "analysis/second_pass.h"
#include "export/formats.h"
#include "export/protobuf.h"
#include "format/groups.h"
#include "format/names.h"
#include "format/text.h"

namespace vramtrace {
namespace {

enum ProfileField {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kString = 6,
  kDefaultSampleType = 14
};

// Each has a count of blocks and a sum of bytes.
enum Measure : size_t { kAllocated, kAtPeak, kAtMoment };
constexpr std::array kColumnNames = {"alloc", "peak", "inuse"};

class Profile {
 public:
  explicit Profile(const ExportJob& job) : job_(job) {
    StringId("");
    for (const std::string name : kColumnNames) {
      WriteSampleType(name + "_objects", "count");
      WriteSampleType(name + "_space", "bytes");
    }
    const uint64_t shown_first = StringId(job.moment ? "inuse_space" : "peak_space");
    job_.write(Message().Add(kDefaultSampleType, shown_first).bytes());
    // It has functions, files and lines, so pprof looks for no binary.
    Write(kMapping,
          Message().Add(1, 1).Add(5, StringId("vramtrace")).Add(7, 1).Add(8, 1).Add(9, 1));
  }

  void Add(const ProcessAnalysis& process, Device device, const BlockSums& sums, Measure measure) {
    WholeFrame root;
    root.symbol.function = DeviceLabel(process, device);
    for (const auto& [id, sum] : sums) {
      Message sample;
      for (const WholeFrame& frame : GroupFrames(
               sum.example, *process.replay, job_.analysis.selection.user_code, job_.frames_by())) {
        sample.Add(1, LocationId(frame));
      }
      sample.Add(1, LocationId(root));
      for (size_t i = 0; i < kColumnNames.size(); ++i) {
        sample.Add(2, i == measure ? sum.blocks : 0).Add(2, i == measure ? sum.bytes : 0);
      }
      sample.Add(3, Label("device", device.Name()));
      sample.Add(3, Label("process", ProcessLabel(process)));
      Write(kSample, sample);
    }
  }

 private:
  void Write(ProfileField field, const Message& message) {
    job_.write(Message().Add(field, message).bytes());
  }

  void WriteSampleType(const std::string& name, const std::string& unit) {
    Write(kSampleType, Message().Add(1, StringId(name)).Add(2, StringId(unit)));
  }

  Message Label(const std::string& key, const std::string& value) {
    return Message().Add(1, StringId(key)).Add(2, StringId(value));
  }

  uint64_t StringId(const std::string& text) {
    const auto [entry, is_new] = strings_.try_emplace(text, strings_.size());
    if (is_new) job_.write(Message().Add(kString, text).bytes());
    return entry->second;
  }

  uint64_t FunctionId(const WholeFrame& frame) {
    const uint64_t name = StringId(FrameName(frame));
    const uint64_t file = StringId(Printable(frame.has_line() ? frame.symbol.file : frame.module));
    const auto [entry, is_new] = functions_.try_emplace({name, file}, functions_.size() + 1);
    if (is_new) Write(kFunction, Message().Add(1, entry->second).Add(2, name).Add(4, file));
    return entry->second;
  }

  uint64_t LocationId(const WholeFrame& frame) {
    const uint64_t function = FunctionId(frame);
    const uint64_t line = frame.symbol.line;
    const auto [entry, is_new] = locations_.try_emplace({function, line}, locations_.size() + 1);
    if (is_new) {
      const Message place = Message().Add(1, function).Add(2, line);
      Write(kLocation, Message().Add(1, entry->second).Add(2, 1).Add(4, place));
    }
    return entry->second;
  }

  const ExportJob& job_;
  std::map<std::string, uint64_t> strings_;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> functions_;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> locations_;
};

void AddAllocations(Profile& profile, const ExportJob& job, const ProcessAnalysis& process) {
  const Analysis& analysis = job.analysis;
  std::map<Device, BlockSums> devices;
  ReplayAgain(analysis, process, [&](const Change& change) {
    if (change.is_allocation() && change.block.In(analysis.selection.layer)) {
      AddTo(devices[change.block.device], change.block, job.frames_by());
    }
  });
  for (const auto& [device, account] : process.accounts) {
    profile.Add(process, device, devices[device], kAllocated);
  }
}

}  // namespace

void ExportPprof(const ExportJob& job) {
  const Analysis& analysis = job.analysis;
  const std::vector<Snapshot> at_moment =
      TakeSnapshots(analysis, job.moment.value_or(Moment()), Helpers::kLeaveOut);
  Profile profile(job);
  const auto add = [&](const std::vector<Snapshot>& snapshots, Measure measure) {
    for (const Snapshot& snapshot : snapshots) {
      profile.Add(*snapshot.process, snapshot.device,
                  SumByIds(snapshot.blocks, analysis.selection.layer, job.frames_by()), measure);
    }
  };
  add(at_moment, kAtMoment);
  for (const ProcessAnalysis& process : analysis.processes) {
    if (process.is_helper) continue;
    add(TakeSnapshots(analysis, process, {Moment::kPeak}), kAtPeak);
    AddAllocations(profile, job, process);
  }
}

}  // namespace vramtrace
