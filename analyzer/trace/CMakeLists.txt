target_sources(vramtrace_analyzer PRIVATE
  codec.cc
  packed_events.cc
  reader.cc
  records.cc
  run.cc
  writer.cc)
