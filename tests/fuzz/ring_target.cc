// The input is a series of steps, each a byte that names it, a length and that many bytes. Raw
// files would do too, but almost every mutation of one puts its stamps out of place.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstring>
#include <deque>

#include "base/error.h"
#include "checks.h"
#include "collect/process_drain.h"
#include "run/ring_records.h"
#include "targets.h"

namespace vramtrace::fuzz {
namespace {

using protocol::RecordKind;
using protocol::Ring;

// Any other value writes a record of that kind.
enum Step : uint8_t {
  kLongRecord = 16,  // The kind, then bytes that are repeated.
  kNextRing,
  kUnfinishedSlots,
  kStayAlive,
  kDamagePage,  // An offset in 16 bits, then the bytes to put there.
  kDamageRingHeader,
  kDamageSlots,
  kCutRing,
};

constexpr size_t kMaxRings = 4;

struct RingFile {
  Ring ring() { return {&header, protocol::kMinRingBytes}; }

  alignas(protocol::kRingHeaderBytes) protocol::RingHeader header{};
  alignas(protocol::kRingHeaderBytes)
      std::array<protocol::Slot, protocol::kMinRingBytes / sizeof(protocol::Slot)> slots{};
};

template <typename T>
std::string BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

template <typename T>
void Overwrite(T& target, std::string_view bytes) {
  if (bytes.size() < 2) return;
  const size_t at =
      (static_cast<uint8_t>(bytes[0]) | size_t{static_cast<uint8_t>(bytes[1])} << 8) % sizeof(T);
  bytes.substr(2).copy(reinterpret_cast<char*>(&target) + at, sizeof(T) - at);
}

// Looks for records that would have the analyzer open a file outside the scratch folder.
struct PathGuard : RecordSink {
  void OnEvent(const Event& /*event*/) override {}
  void OnFact(const Fact& fact) override {
    if (const auto* module = std::get_if<Module>(&fact)) {
      See(module->path);
      See(module->path + ".debug");
    }
    if (const auto* code = std::get_if<Code>(&fact)) See(AbsoluteSourcePath(code->file, directory));
  }
  void See(const Path& path) {
    std::error_code error;
    if (path.parent_path() != scratch && std::filesystem::exists(path, error)) strays = true;
  }

  Path scratch;
  std::string directory;
  bool strays = false;
};

class Process {
 public:
  explicit Process(const Path& directory) {
    page_.ring_bytes = protocol::kMinRingBytes;
    page_.pid = 7;
    page_.loaded_unix_us = INT64_MAX;  // No file has changed since.
    page_.state = protocol::ProcessState::kExited;
    directory.native().copy(page_.directory.data(), page_.directory.size());
    page_.magic = protocol::kProcessPageMagic;
  }

  void Take(uint8_t step, std::string_view bytes) {
    damaged_ = damaged_ || (step >= kDamagePage && step <= kCutRing);
    switch (step) {
      case kLongRecord:
        return WriteLong(bytes);
      case kNextRing:
        return NextRing();
      case kUnfinishedSlots:
        return Reserve(bytes.size());
      case kStayAlive:
        alive_ = true;
        return;
      case kDamagePage:
        return Overwrite(page_, bytes);
      case kDamageRingHeader:
        return Overwrite(rings_.back().header, bytes);
      case kDamageSlots:
        return Overwrite(rings_.back().slots, bytes);
      case kCutRing:
        cut_bytes_ = bytes.size() * sizeof(protocol::Slot);
        return;
      default:
        return Write(step, bytes);
    }
  }

  // Tries every slot, so that it misses none that a reader could reach.
  bool NamesOutsideFiles(const Path& scratch) {
    PathGuard guard;
    guard.scratch = scratch;
    guard.directory.assign(page_.directory.data(),
                           strnlen(page_.directory.data(), page_.directory.size()));
    protocol::RawRecord record;
    for (RingFile& file : rings_) {
      for (const protocol::Slot& slot : file.slots) {
        if (file.ring().Read(slot.stamp >> 24, record)) DeliverRingRecord(record, guard);
      }
    }
    return guard.strays;
  }

  // Returns the page's file, which holds the lock if the process is alive.
  File Save(const Scratch& run) const {
    std::filesystem::create_directory(run.path() / "rings-node");
    run.Put("pid7.vrt", "");
    for (size_t i = 0; i < rings_.size(); ++i) {
      run.Put(
          fmt::format("rings-node/pid7.{}.ring", i),
          BytesOf(rings_[i]).substr(0, sizeof(RingFile) - (i + 1 == rings_.size()) * cut_bytes_));
    }
    File page(run.path() / "rings-node/pid7.process", O_WRONLY | O_CREAT);
    page.Write(BytesOf(page_));
    if (alive_) page.TryLock(LOCK_EX);
    return page;
  }

  bool damaged() const { return damaged_; }

 private:
  void NextRing() {
    if (rings_.size() == kMaxRings) return;
    rings_.back().ring().Seal();
    rings_.emplace_back();
  }

  void Write(uint8_t kind, std::string_view bytes) {
    const Ring ring = rings_.back().ring();
    if (ring.Write(static_cast<RecordKind>(kind), bytes.data(), bytes.size()) !=
        Ring::WriteResult::kWritten) {
      NextRing();
    }
  }

  void Reserve(uint64_t slots) {
    RingFile& file = rings_.back();
    if (file.header.head + slots <= file.slots.size()) file.header.head += slots;
  }

  void WriteLong(std::string_view bytes) {
    if (bytes.size() < 2) return;
    std::string record;
    while (record.size() < protocol::kMaxRecordBytes) record += bytes.substr(1);
    Write(bytes[0], record.substr(0, protocol::kMaxRecordBytes));
  }

  protocol::ProcessPage page_{};
  std::deque<RingFile> rings_{1};
  size_t cut_bytes_ = 0;
  bool alive_ = false;
  bool damaged_ = false;
};

void Collect(const Path& page, const Path& trace, size_t steps) try {
  std::unique_ptr<RingReader> rings = RingReader::Open(page, RingReader::kCollector);
  if (rings == nullptr) return;
  Symbolizer symbolizer;
  ProcessDrain drain(std::move(rings), trace, symbolizer);
  for (; steps > 0; --steps) drain.Step();
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): the views then read what it left.
}

std::string StepOf(RecordKind kind, std::string bytes) {
  bytes.resize(std::min<size_t>(bytes.size(), UINT8_MAX));
  return BytesOf(kind) + static_cast<char>(bytes.size()) + bytes;
}

// As the shim would write it. Paths and build ids are changed to lead nowhere outside the run.
std::string StepOf(const Fact& fact) {
  if (const auto* module = std::get_if<Module>(&fact)) {
    const std::string id = module->build_id.substr(0, 2);
    return StepOf(RecordKind::kModule,
                  BytesOf(protocol::ModuleHead{static_cast<uint32_t>(id.size())}) + id + "/absent" +
                      module->path);
  }
  if (const auto* code = std::get_if<Code>(&fact)) {
    const std::string file = Path(code->file).filename();
    return StepOf(
        RecordKind::kCode,
        BytesOf(protocol::CodeHead{static_cast<uint32_t>(file.size())}) + file + code->function);
  }
  if (const auto* shape = std::get_if<Shape>(&fact)) {
    std::string bytes =
        BytesOf(protocol::ShapeHead{shape->storage_bytes, shape->item_bytes, shape->dtype,
                                    static_cast<uint32_t>(shape->sizes.size())});
    for (const int64_t size : shape->sizes) bytes += BytesOf(size);
    return StepOf(RecordKind::kShape, bytes);
  }
  if (const auto* device = std::get_if<DeviceIdentity>(&fact)) {
    const protocol::DeviceHead head{device->kind, static_cast<uint8_t>(device->id.size()),
                                    device->index};
    return StepOf(RecordKind::kDevice, BytesOf(head) + device->id + device->driver);
  }
  if (const auto* frame = std::get_if<Frame>(&fact))
    return StepOf(RecordKind::kFrame, BytesOf(*frame));
  if (const auto* name = std::get_if<Name>(&fact)) return StepOf(RecordKind::kName, name->text);
  if (const auto* notice = std::get_if<Notice>(&fact))
    return StepOf(RecordKind::kNotice, notice->text);
  return {};
}

std::string StepOf(const Event& event) {
  return StepOf(
      RecordKind::kEvent,
      BytesOf(event).substr(0, event.is_short() ? protocol::kShortEventBytes : sizeof(event)));
}

}  // namespace

void RunRings(std::string_view input) {
  const size_t choice = input.size();
  const Scratch run;
  run.Put("train.py", "\xef\xbb\xbfimport torch\n\tx = '\x1b[2J\x9b'\n" + std::string(300, '\x80'));
  mkfifo((run.path() / "pipe.py").c_str(), 0600);
  Process process(run.path());
  while (input.size() >= 2) {
    const std::string_view bytes = input.substr(2, static_cast<uint8_t>(input[1]));
    process.Take(input[0], bytes);
    input.remove_prefix(2 + bytes.size());
  }
  if (process.NamesOutsideFiles(run.path())) return;
  const File page = process.Save(run);

  const std::optional<std::string> from_rings = CheckViews(run.path(), choice);
  Collect(page.path(), run.path() / "pid7.vrt", 1 + choice / 4 % 8);
  const std::optional<std::string> collected = CheckViews(run.path(), choice);
  Require(process.damaged() || (from_rings && from_rings == collected),
          "the collector changes no view");
}

std::string RingsInput(const std::vector<Record>& records) {
  std::string input;
  for (const Record& record : records) {
    input += std::visit([](const auto& either) { return StepOf(either); }, record);
  }
  return input;
}

}  // namespace vramtrace::fuzz
