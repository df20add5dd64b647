add_analyzer_group(collect collect_command.cc collector.cc process_drain.cc)
