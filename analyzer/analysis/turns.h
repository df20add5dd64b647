// When each turn of a loop began. Times here are serials: they count the process's allocations.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/sampled.h"

namespace vramtrace {

// From one serial to another, both included.
struct Span {
  uint64_t length() const { return last - std::min(first, last); }
  uint64_t OverlapWith(Span other) const {
    return Span{std::max(first, other.first), std::min(last, other.last)}.length();
  }

  uint64_t first = 0;
  uint64_t last = 0;

  void Serialize(auto& archive) { archive(first, last); }
};

// It is exact for up to 256 turns, and beyond that interpolates between those that it keeps.
class Turns {
 public:
  void Add(uint64_t serial) { starts_.Add(std::max(serial, starts_.last())); }

  uint64_t count() const { return starts_.count(); }
  uint64_t error() const { return starts_.stride() - 1; }  // The most that CountAt can be off by.
  Span span() const { return {count() == 0 ? 0 : starts_.kept().front(), starts_.last()}; }
  uint64_t mean_length() const { return count() < 2 ? 0 : span().length() / (count() - 1); }

  // How many had begun by then.
  uint64_t CountAt(uint64_t serial) const {
    const std::vector<uint64_t>& kept = starts_.kept();
    if (serial >= starts_.last()) return count();
    if (serial < kept.front()) return 0;
    const auto index =
        static_cast<size_t>(std::upper_bound(kept.begin(), kept.end(), serial) - kept.begin() - 1);
    const Piece piece = PieceAt(index);
    return piece.turn + Scaled(serial - piece.span.first, piece.turns, piece.span.length());
  }

  uint64_t CountIn(Span within) const {
    return CountAt(std::max(within.first, within.last)) - CountAt(within.first);
  }

  // Turns count from 1.
  uint64_t StartOf(uint64_t turn) const {
    if (turn >= count()) return starts_.last();
    turn = std::max<uint64_t>(turn, 1);
    const Piece piece = PieceAt((turn - 1) / starts_.stride());
    return piece.span.first + Scaled(turn - piece.turn, piece.span.length(), piece.turns);
  }

  void Serialize(auto& archive) { archive(starts_); }

 private:
  // From one kept turn to the next, or to the last turn.
  struct Piece {
    uint64_t turn;
    uint64_t turns;
    Span span;
  };

  Piece PieceAt(size_t index) const {
    const std::vector<uint64_t>& kept = starts_.kept();
    const uint64_t turn = index * starts_.stride() + 1;
    if (index + 1 < kept.size()) return {turn, starts_.stride(), {kept[index], kept[index + 1]}};
    return {turn, count() - turn, {kept[index], starts_.last()}};
  }

  static uint64_t Scaled(uint64_t value, uint64_t times, uint64_t over) {
    return static_cast<uint64_t>(static_cast<__uint128_t>(value) * times / over);
  }

  Sampled<uint64_t, 256> starts_;
};

}  // namespace vramtrace
