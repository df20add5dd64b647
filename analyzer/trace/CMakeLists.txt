add_analyzer_group(trace codec.cc masking.cc packed_events.cc reader.cc records.cc writer.cc)
