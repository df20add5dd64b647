add_analyzer_group(export csv.cc folded.cc perfetto.cc pprof.cc torch.cc)
