// Whether a function that the shim declares can stand for one that a vendor declares.
#pragma once

#include <tuple>
#include <type_traits>

#include "hooks/gpu/hooks.h"

namespace vramtrace::shim::gpu {

template <typename T>
constexpr bool kInRegister = std::is_integral_v<T> || std::is_enum_v<T> || std::is_pointer_v<T>;

// The layouts of structures are left to vendor_abi_test.cc.
template <typename Ours, typename Theirs>
constexpr bool PassedAlike() {
  using Read = std::remove_cv_t<std::remove_pointer_t<Ours>>;
  if constexpr (std::is_same_v<Ours, Word>) {
    return kInRegister<Theirs>;
  } else if constexpr (!std::is_pointer_v<Ours>) {
    return sizeof(Ours) == sizeof(Theirs) && kInRegister<Ours> == kInRegister<Theirs>;
  } else if constexpr (std::is_pointer_v<Theirs> && kInRegister<Read>) {
    return PassedAlike<Read, std::remove_cv_t<std::remove_pointer_t<Theirs>>>();
  } else {
    return std::is_pointer_v<Theirs>;
  }
}

template <size_t kIndex, typename Ours, typename Theirs>
constexpr bool AlikeFrom() {
  if constexpr (kIndex >= std::tuple_size_v<Ours>) {
    return kIndex >= std::tuple_size_v<Theirs>;
  } else if constexpr (kIndex >= std::tuple_size_v<Theirs>) {
    return std::is_same_v<std::tuple_element_t<kIndex, Ours>, Word> &&
           AlikeFrom<kIndex + 1, Ours, Theirs>();
  } else {
    return PassedAlike<std::tuple_element_t<kIndex, Ours>,
                       std::tuple_element_t<kIndex, Theirs>>() &&
           AlikeFrom<kIndex + 1, Ours, Theirs>();
  }
}

template <typename... Ours, typename Result, typename... Theirs>
constexpr bool SameAbi(int (* /*ours*/)(Ours...), Result (* /*theirs*/)(Theirs...)) {
  return PassedAlike<int, Result>() && AlikeFrom<0, std::tuple<Ours...>, std::tuple<Theirs...>>();
}

template <typename... Ours, typename Theirs>
constexpr bool Serves(int (* /*hook*/)(Call, Ours...), Theirs* theirs) {
  return SameAbi(static_cast<int (*)(Ours...)>(nullptr), theirs);
}

}  // namespace vramtrace::shim::gpu
