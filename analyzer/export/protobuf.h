// Writes the two wire types of protocol buffers that pprof's and Perfetto's formats need.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace vramtrace {

class Message {
 public:
  Message& Add(int field, uint64_t number) {
    Varint(field << 3);
    Varint(number);
    return *this;
  }

  Message& Add(int field, std::string_view bytes) {
    Varint(field << 3 | 2);
    Varint(bytes.size());
    bytes_ += bytes;
    return *this;
  }

  Message& Add(int field, const Message& message) { return Add(field, message.bytes()); }

  const std::string& bytes() const { return bytes_; }

 private:
  void Varint(uint64_t number) {
    for (; number >= 0x80; number >>= 7) bytes_ += static_cast<char>(number | 0x80);
    bytes_ += static_cast<char>(number);
  }

  std::string bytes_;
};

}  // namespace vramtrace
