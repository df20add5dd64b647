target_sources(vramtrace_analyzer PRIVATE
  accounts.cc
  block.cc
  catalog.cc
  device.cc
  footprint.cc
  ledger.cc
  overlays.cc
  replay.cc
  sites.cc
  tally.cc
  virtual_memory.cc)
