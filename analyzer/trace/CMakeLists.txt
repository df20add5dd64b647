target_sources(vramtrace_analyzer PRIVATE
  codec.cc
  reader.cc
  records.cc
  run.cc
  writer.cc)
