#include "loader/elf_module.h"

#include <gtest/gtest.h>

#include <array>

namespace vramtrace::shim {
namespace {

// A module with one symbol, `answer`.
struct Image {
  ElfW(Ehdr) header {};
  std::array<char, 8> strings = {"\0answer"};
  std::array<ElfW(Sym), 2> symbols{};
  std::array<uint32_t, 2> hash = {1, 2};
  int answer = 0;
  std::array<ElfW(Dyn), 4> dynamic{};
};

TEST(DynamicTablesTest, FindsASymbolWhereverItsModuleWasLinked) {
  constexpr uintptr_t kGvisorsVdso = 0xffffffffff700000;
  Image image;
  const auto address = [](const auto& part) { return reinterpret_cast<uintptr_t>(&part); };
  const uintptr_t above_where_it_lies = address(image) + (uintptr_t{1} << 40);
  for (const uintptr_t linked_at :
       {uintptr_t{0}, uintptr_t{0x400000}, address(image), above_where_it_lies, kGvisorsVdso}) {
    for (const bool is_relocated : {false, true}) {
      const uintptr_t bias = address(image) - linked_at;
      const uintptr_t missing = is_relocated ? 0 : bias;
      image.symbols[1].st_name = 1;
      image.symbols[1].st_shndx = 1;
      image.symbols[1].st_value = address(image.answer) - bias;
      image.dynamic = {{{DT_HASH, {address(image.hash) - missing}},
                        {DT_SYMTAB, {address(image.symbols) - missing}},
                        {DT_STRTAB, {address(image.strings) - missing}}}};
      const DynamicTables tables(bias, image.dynamic.data());
      EXPECT_EQ(tables.Definition("answer"), &image.answer) << std::hex << linked_at;
      EXPECT_EQ(tables.Definition("question"), nullptr);
    }
  }
}

}  // namespace
}  // namespace vramtrace::shim
