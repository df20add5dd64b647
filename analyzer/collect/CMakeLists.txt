add_analyzer_group(collect collect_command.cc collector.cc collector_lock.cc process_drain.cc)
