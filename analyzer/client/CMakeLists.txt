target_sources(vramtrace_analyzer PRIVATE
  answers.cc
  followed_process.cc
  inventory.cc
  serve.cc)
