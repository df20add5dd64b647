// A seeded random number generator for each thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

inline thread_local uint64_t t_dice = 0;

// SplitMix64, so that a seed means the same calls with any standard library.
inline size_t Below(size_t limit) {
  uint64_t mixed = t_dice += 0x9e3779b97f4a7c15;
  mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
  return (mixed ^ (mixed >> 31)) % limit;
}

inline bool OneIn(size_t cases) { return Below(cases) == 0; }

template <typename T>
T AnyOf(std::initializer_list<T> values) {
  return values.begin()[Below(values.size())];
}

template <typename T>
T& AnyOf(std::vector<T>& values) {
  return values[Below(values.size())];
}

template <typename T>
T TakeAny(std::vector<T>& values) {
  std::swap(AnyOf(values), values.back());
  T taken = std::move(values.back());
  values.pop_back();
  return taken;
}
