#pragma once

#include <array>

#include "replay/block.h"
#include "replay/tally.h"

namespace vramtrace {

// A tally for each layer of one device. Most programs have the same blocks in two layers, so a
// layer shares the tally of what is in use until a block is in just one of them.
class LayerTallies {
 public:
  // It holds until the next change.
  const Tally& operator[](Layer layer) const {
    return (sharing_ & BitOf(layer)) != 0 ? in_use() : tallies_[static_cast<size_t>(layer)];
  }
  const Tally& in_use() const { return tallies_[static_cast<size_t>(Layer::kInUse)]; }
  Tally& in_use() { return tallies_[static_cast<size_t>(Layer::kInUse)]; }

  // Comes before any block of those layers. Returns whether a layer has got a tally of its own.
  bool PrepareFor(LayerSet layers) {
    const LayerSet parting = sharing_ & ((layers & BitOf(Layer::kInUse)) != 0 ? ~layers : layers);
    for (const Layer layer : kLayers) {
      if ((parting & BitOf(layer)) != 0) tallies_[static_cast<size_t>(layer)] = in_use();
    }
    sharing_ &= ~parting;
    return parting != 0;
  }

  // Visits the tallies that count a block of those layers, but for that of what is in use.
  template <typename Visit>
  void ForEachOther(LayerSet layers, const Visit& visit) {
    layers &= ~(sharing_ | BitOf(Layer::kInUse));
    for (const Layer layer : kLayers) {
      if ((layers & BitOf(layer)) != 0) visit(tallies_[static_cast<size_t>(layer)]);
    }
  }

  void ForgetRecentPeaks() {
    for (Tally& tally : tallies_) tally.ForgetRecentPeak();
  }

 private:
  LayerSet sharing_ = BitOf(Layer::kDriver) | BitOf(Layer::kFramework);
  std::array<Tally, kLayers.size()> tallies_;
};

}  // namespace vramtrace
