// Writes Python's pickle, protocol 2: only data, and only the opcodes that PyTorch's viewer knows.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace vramtrace {

// A stack machine: push a list or a dict, push what goes in it, then Append or Set.
class Pickle {
 public:
  explicit Pickle(const std::function<void(std::string_view)>& write) : write_(write) {
    write_("\x80\x02");
  }

  void List() { write_("]"); }
  void Append() { write_("a"); }
  void Dict() { write_("}"); }
  void Set() { write_("s"); }
  void Pair() { write_("\x86"); }
  void Stop() { write_("."); }

  void Push(uint64_t number) {
    if (number <= INT32_MAX) return Opcode("J", number, 4);
    if (number <= INT64_MAX) return Opcode("\x8a\x08", number, 8);
    Opcode("\x8a\x09", number, 9);
  }

  // Must be UTF-8.
  void Push(const std::string& text) {
    Shared(texts_[text], [&] {
      Opcode("X", text.size(), 4);
      write_(text);
    });
  }

  template <typename Value>
  void Set(const std::string& key, const Value& value) {
    Push(key);
    Push(value);
    Set();
  }

  // Pushes what `push` does, and from then on refers to that. `memo` begins as 0.
  template <typename Function>
  void Shared(uint32_t& memo, Function push) {
    if (memo != 0) return Opcode("j", memo - 1, 4);
    push();
    memo = ++memos_;
    Opcode("r", memo - 1, 4);
  }

 private:
  void Opcode(std::string code, uint64_t argument, int bytes) {
    for (; bytes > 0; --bytes, argument >>= 8) code += static_cast<char>(argument);
    write_(code);
  }

  const std::function<void(std::string_view)>& write_;
  std::map<std::string, uint32_t> texts_;
  uint32_t memos_ = 0;
};

}  // namespace vramtrace
