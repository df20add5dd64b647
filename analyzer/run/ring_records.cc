#include "run/ring_records.h"

#include <cstring>
#include <string_view>

namespace vramtrace {
namespace {

class Unpacker {
 public:
  explicit Unpacker(const protocol::RawRecord& record)
      : rest_(reinterpret_cast<const char*>(record.bytes.data()), record.size) {}

  template <typename T>
  T Take() {
    T value{};
    Next(sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
    return value;
  }

  Event TakeEvent() {
    Event event;
    const std::string_view bytes = Next(sizeof(event));
    // Most events are short, and a copy of constant size is much quicker.
    if (bytes.size() == protocol::kShortEventBytes) {
      std::memcpy(reinterpret_cast<char*>(&event), bytes.data(), protocol::kShortEventBytes);
    } else {
      bytes.copy(reinterpret_cast<char*>(&event), sizeof(event));
    }
    return event;
  }

  std::string TakeText(size_t size = std::string_view::npos) { return std::string(Next(size)); }

  std::vector<int64_t> TakeNumbers(size_t count) {
    std::vector<int64_t> numbers;
    while (numbers.size() < count && !rest_.empty()) numbers.push_back(Take<int64_t>());
    return numbers;
  }

 private:
  std::string_view Next(size_t size) {
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  std::string_view rest_;
};

}  // namespace

void DeliverRingRecord(const protocol::RawRecord& record, RecordSink& sink) {
  using protocol::RecordKind;
  Unpacker in(record);
  switch (record.kind) {
    case RecordKind::kEvent:
      return sink.OnEvent(in.TakeEvent());
    case RecordKind::kModule: {
      std::string build_id = in.TakeText(in.Take<protocol::ModuleHead>().build_id_size);
      return sink.OnFact(Module{in.TakeText(), std::move(build_id)});
    }
    case RecordKind::kCode: {
      std::string file = in.TakeText(in.Take<protocol::CodeHead>().file_size);
      return sink.OnFact(Code{std::move(file), in.TakeText()});
    }
    case RecordKind::kFrame:
      return sink.OnFact(in.Take<Frame>());
    case RecordKind::kShape: {
      const auto head = in.Take<protocol::ShapeHead>();
      return sink.OnFact(Shape{
          head.storage_bytes, head.item_bytes, head.dtype, in.TakeNumbers(head.rank),
          in.TakeNumbers(head.dtype == protocol::kNamedDtype ? 0 : head.rank), in.TakeText()});
    }
    case RecordKind::kNotice:
      return sink.OnFact(Notice{in.TakeText()});
    case RecordKind::kName:
      return sink.OnFact(Name{in.TakeText()});
    case RecordKind::kLabel:
      return sink.OnFact(Label{in.TakeText()});
    case RecordKind::kCell: {
      const auto head = in.Take<protocol::CellHead>();
      return sink.OnFact(Cell{in.TakeText(head.file_size), in.TakeText(head.name_size),
                              head.first_line, in.TakeText()});
    }
    case RecordKind::kMember: {
      const auto head = in.Take<protocol::MemberHead>();
      return sink.OnFact(Member{head.parent, in.TakeText(head.name_size), in.TakeText()});
    }
    case RecordKind::kKeeperStep: {
      const auto head = in.Take<protocol::KeeperStepHead>();
      return sink.OnFact(KeeperStep{head.parent, head.kind, in.TakeText(head.name_size),
                                    in.TakeText(head.scope_size), in.TakeText(), head.line});
    }
    case RecordKind::kLateRank:
      return sink.OnFact(LateRank{in.Take<int32_t>()});
    case RecordKind::kDevice: {
      const auto head = in.Take<protocol::DeviceHead>();
      return sink.OnFact(
          DeviceIdentity{head.kind, head.index, in.TakeText(head.id_size), in.TakeText()});
    }
  }
}

}  // namespace vramtrace
