add_analyzer_group(run find_runs.cc read_process.cc ring_folders.cc ring_reader.cc ring_records.cc)
