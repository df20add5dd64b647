// Serializes numbers, strings, lists and records: Put appends one to a string, and Parser reads it
// back. Numbers are LEB128 varints, zigzag-coded if signed. All else starts with its length.
#pragma once

#include <algorithm>
#include <concepts>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "trace/format.h"
#include "trace/records.h"

namespace vramtrace {

// The fields of each record, in file order. New ones go at the end.
template <typename Record>
auto Fields(Record& r) {
  using T = std::remove_const_t<Record>;
  if constexpr (std::same_as<T, Event>) {
    return std::tie(r.action, r.api, r.device_kind, r.device_index, r.status, r.thread,
                    r.native_stack, r.python_stack, r.shape, r.bytes, r.address, r.time_us, r.name,
                    r.context, r.memory, r.flags, r.stream, r.object, r.offset,
                    r.category_plus_one);
  } else if constexpr (std::same_as<T, ProcessInfo>) {
    return std::tie(r.pid, r.rank, r.start_unix_us, r.host, r.directory, r.command, r.forked_from,
                    r.loaded_unix_us, r.command_form);
  } else if constexpr (std::same_as<T, Module>) {
    return std::tie(r.path, r.build_id);
  } else if constexpr (std::same_as<T, Code>) {
    return std::tie(r.file, r.function);
  } else if constexpr (std::same_as<T, Frame>) {
    return std::tie(r.caller, r.kind, r.owner, r.position, r.instruction);
  } else if constexpr (std::same_as<T, Shape>) {
    return std::tie(r.storage_bytes, r.item_bytes, r.dtype, r.sizes, r.strides, r.dtype_name);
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
  } else if constexpr (std::same_as<T, Member>) {
    return std::tie(r.parent, r.name, r.type);
  } else if constexpr (std::same_as<T, KeeperStep>) {
    return std::tie(r.parent, r.kind, r.name, r.scope, r.file, r.line);
  } else if constexpr (std::same_as<T, StoringLine>) {
    return std::tie(r.step, r.file, r.line);
  } else if constexpr (std::same_as<T, LateRank>) {
    return std::tie(r.rank);
  } else if constexpr (std::same_as<T, Thinned>) {
    return std::tie(r.events);
  } else {
    return std::tie(r.ending, r.exit_status_plus_one, r.alive_us);
  }
}

template <typename T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

template <typename T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;

inline uint64_t ZigZag(uint64_t value) { return value << 1 ^ (0 - (value >> 63)); }
inline uint64_t UnZigZag(uint64_t value) { return value >> 1 ^ (0 - (value & 1)); }

template <Number T>
uint64_t AsStored(T number) {
  if constexpr (std::is_signed_v<T>) {
    return ZigZag(static_cast<uint64_t>(int64_t{number}));
  } else {
    return static_cast<uint64_t>(number);
  }
}

inline void PutVarint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

inline void PutSized(std::string& out, std::string_view bytes) {
  PutVarint(out, bytes.size());
  out += bytes;
}

template <typename T>
void Put(std::string& out, const T& value) {
  if constexpr (Number<T>) {
    PutVarint(out, AsStored(value));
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

// Each Get returns false if the bytes run out, or the value breaks a limit of the format.
class Parser {
 public:
  explicit Parser(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }
  size_t size() const { return rest_.size(); }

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

  [[gnu::always_inline]] bool GetVarint(uint64_t& value) {
    if (rest_.empty()) return false;
    value = TakeByte();
    if (value < 0x80) [[likely]]
      return true;
    value -= 0x80;
    for (int shift = 7; shift < 64 && !rest_.empty(); shift += 7) {
      const uint64_t byte = TakeByte();
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return shift < 63 || byte <= 1;
    }
    return false;
  }

 private:
  uint64_t TakeByte() {
    const auto byte = static_cast<uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    return byte;
  }

  std::string_view rest_;
};

}  // namespace vramtrace
