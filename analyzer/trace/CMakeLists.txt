add_analyzer_group(trace
  codec.cc
  packed_events.cc
  reader.cc
  records.cc
  run.cc
  writer.cc)
