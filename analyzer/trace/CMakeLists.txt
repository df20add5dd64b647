add_analyzer_group(trace
  chunk_reader.cc
  codec.cc
  packed_events.cc
  reader.cc
  records.cc
  run.cc
  writer.cc)
