#include "trace/codec.h"

#include <algorithm>
#include <array>
#include <concepts>
#include <tuple>
#include <type_traits>

#include "trace/format.h"

namespace vramtrace {
namespace {

constexpr uint64_t kEventTag = 1;
constexpr uint64_t kFirstFactTag = 2;
constexpr size_t kMaxVarintBytes = 10;
constexpr size_t kOptionalEventFields = 7;

// The fields of each record, in file order. New ones go at the end.
template <typename Record>
auto Fields(Record& r) {
  using T = std::remove_const_t<Record>;
  if constexpr (std::same_as<T, Event>) {
    return std::tie(r.action, r.api, r.device_kind, r.device_index, r.status, r.thread,
                    r.native_stack, r.python_stack, r.shape, r.bytes, r.address, r.time_us, r.name,
                    r.context, r.memory, r.flags, r.stream, r.object, r.offset);
  } else if constexpr (std::same_as<T, ProcessInfo>) {
    return std::tie(r.pid, r.rank, r.start_unix_us, r.host, r.directory, r.command, r.forked_from,
                    r.loaded_unix_us);
  } else if constexpr (std::same_as<T, Module>) {
    return std::tie(r.path, r.build_id);
  } else if constexpr (std::same_as<T, Code>) {
    return std::tie(r.file, r.function);
  } else if constexpr (std::same_as<T, Frame>) {
    return std::tie(r.caller, r.kind, r.owner, r.position);
  } else if constexpr (std::same_as<T, Shape>) {
    return std::tie(r.storage_bytes, r.item_bytes, r.dtype, r.sizes, r.strides);
  } else if constexpr (std::same_as<T, Notice> || std::same_as<T, Name> || std::same_as<T, Label>) {
    return std::tie(r.text);
  } else if constexpr (std::same_as<T, Symbol>) {
    return std::tie(r.function, r.file, r.line);
  } else if constexpr (std::same_as<T, AddressSymbols>) {
    return std::tie(r.module, r.offset, r.symbols, r.missing);
  } else if constexpr (std::same_as<T, SourceLine>) {
    return std::tie(r.file, r.line, r.text, r.missing);
  } else if constexpr (std::same_as<T, Progress>) {
    return std::tie(r.ring, r.slot, r.lost_events);
  } else if constexpr (std::same_as<T, DeviceIdentity>) {
    return std::tie(r.kind, r.index, r.id, r.driver);
  } else if constexpr (std::same_as<T, DeviceSample>) {
    return std::tie(r.time_us, r.device_kind, r.device_index, r.reach, r.process_bytes,
                    r.used_bytes, r.capacity_bytes);
  } else if constexpr (std::same_as<T, HostSample>) {
    return std::tie(r.time_us, r.resident_bytes, r.virtual_bytes);
  } else if constexpr (std::same_as<T, Cell>) {
    return std::tie(r.file, r.name, r.first_line, r.text);
  } else if constexpr (std::same_as<T, DeviceFacts>) {
    return std::tie(r.kind, r.index, r.name, r.capability, r.multiprocessors, r.total_bytes,
                    r.driver_version);
  } else {
    return std::tie(r.ending);
  }
}

template <typename T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

template <typename T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;

uint64_t ZigZag(uint64_t value) { return value << 1 ^ (0 - (value >> 63)); }
uint64_t UnZigZag(uint64_t value) { return value >> 1 ^ (0 - (value & 1)); }

template <Number T>
uint64_t AsStored(T number) {
  if constexpr (std::is_signed_v<T>) {
    return ZigZag(static_cast<uint64_t>(int64_t{number}));
  } else {
    return static_cast<uint64_t>(number);
  }
}

template <Number T>
char* PutNumber(char* out, T number) {
  uint64_t value = AsStored(number);
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
  return out;
}

void PutSized(std::string& out, std::string_view bytes) {
  std::array<char, kMaxVarintBytes> size{};
  out.append(size.data(), PutNumber(size.data(), bytes.size()));
  out += bytes;
}

template <typename T>
void Put(std::string& out, const T& value) {
  if constexpr (Number<T>) {
    std::array<char, kMaxVarintBytes> bytes{};
    out.append(bytes.data(), PutNumber(bytes.data(), value));
  } else if constexpr (std::same_as<T, std::string>) {
    PutSized(out, std::string_view(value).substr(0, format::kMaxStringBytes));
  } else if constexpr (List<T>) {
    const size_t length = std::min(value.size(), format::kMaxListLength);
    Put(out, length);
    for (size_t i = 0; i < length; ++i) Put(out, value[i]);
  } else {
    std::string body;
    std::apply([&body](const auto&... field) { (Put(body, field), ...); }, Fields(value));
    PutSized(out, body);
  }
}

class Parser {
 public:
  explicit Parser(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }

  template <typename T>
  bool Get(T& value) {
    if constexpr (Number<T>) {
      uint64_t raw = 0;
      if (!GetVarint(raw)) return false;
      value = static_cast<T>(std::is_signed_v<T> ? UnZigZag(raw) : raw);
      return AsStored(value) == raw;
    } else if constexpr (List<T>) {
      uint64_t length = 0;
      if (!GetVarint(length) || length > std::min(format::kMaxListLength, rest_.size()))
        return false;
      value.resize(length);
      for (auto& item : value) {
        if (!Get(item)) return false;
      }
      return true;
    } else {
      Parser body("");
      if (!GetSized(body.rest_)) return false;
      if constexpr (std::same_as<T, std::string>) {
        if (body.rest_.size() > format::kMaxStringBytes) return false;
        value = body.rest_;
        return true;
      } else {
        return std::apply(
            [&body](auto&... field) { return ((body.empty() || body.Get(field)) && ...); },
            Fields(value));
      }
    }
  }

  bool GetSized(std::string_view& bytes) {
    uint64_t size = 0;
    if (!GetVarint(size) || size > rest_.size()) return false;
    bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return true;
  }

 private:
  bool GetVarint(uint64_t& value) {
    for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return shift < 63 || byte <= 1;
    }
    return false;
  }

  std::string_view rest_;
};

template <size_t kIndex = 0>
bool DecodeFact(uint64_t tag, Parser& parser, RecordSink& sink) {
  if constexpr (kIndex == std::variant_size_v<Fact>) {
    std::string_view unknown;
    return parser.GetSized(unknown);
  } else {
    if (tag != kFirstFactTag + kIndex) return DecodeFact<kIndex + 1>(tag, parser, sink);
    Fact fact(std::in_place_index<kIndex>);
    if (!parser.Get(std::get<kIndex>(fact))) return false;
    sink.OnFact(fact);
    return true;
  }
}

}  // namespace

// As Put would write it, but without allocating, and without the zeros at its end.
void ChunkEncoder::Add(const Event& event) {
  Event relative = event;
  relative.address = ZigZag(event.address - previous_.address);
  relative.time_us = ZigZag(event.time_us - previous_.time_us);
  previous_ = event;

  // Seven bits to a byte, and each field rounds up.
  constexpr size_t kMaxBody = sizeof(Event) * 8 / 7 + std::tuple_size_v<decltype(Fields(event))>;
  static_assert(kMaxBody < 0x80, "the length is written as one byte");
  std::array<char, 2 + kMaxBody> bytes{kEventTag};
  char* end = &bytes[2];
  std::apply([&end](auto... field) { ((end = PutNumber(end, field)), ...); }, Fields(relative));
  // These all default to 0. No other number ends in a zero byte.
  for (size_t left = kOptionalEventFields; left > 0 && end[-1] == 0; --left) --end;
  bytes[1] = static_cast<char>(end - &bytes[2]);
  bytes_.append(bytes.data(), static_cast<size_t>(end - bytes.data()));
}

void ChunkEncoder::Add(const Fact& fact) {
  Put(bytes_, kFirstFactTag + fact.index());
  std::visit([this](const auto& record) { Put(bytes_, record); }, fact);
}

bool DecodeChunk(std::string_view bytes, RecordSink& sink) {
  uint64_t address = 0;
  uint64_t time_us = 0;
  for (Parser parser(bytes); !parser.empty();) {
    uint64_t tag = 0;
    if (!parser.Get(tag)) return false;
    if (tag != kEventTag) {
      if (!DecodeFact(tag, parser, sink)) return false;
      continue;
    }
    Event event;
    if (!parser.Get(event)) return false;
    event.address = address += UnZigZag(event.address);
    event.time_us = time_us += UnZigZag(event.time_us);
    sink.OnEvent(event);
  }
  return true;
}

}  // namespace vramtrace
