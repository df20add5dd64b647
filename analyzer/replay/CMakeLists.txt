target_sources(vramtrace_analyzer PRIVATE
  accounts.cc
  allocator_stats.cc
  block.cc
  catalog.cc
  device.cc
  footprint.cc
  growth.cc
  ledger.cc
  live_set.cc
  marks.cc
  overlays.cc
  replay.cc
  segment_map.cc
  sites.cc
  steps.cc
  tally.cc
  virtual_memory.cc)
