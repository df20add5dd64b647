target_sources(vramtrace_analyzer PRIVATE
  analysis.cc
  device_log.cc
  json.cc
  lines.cc
  live_logs.cc
  log.cc
  log_entry.cc
  log_folder.cc
  notes.cc
  ranks.cc
  split.cc
  summary.cc
  text.cc)
