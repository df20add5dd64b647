add_analyzer_group(client
  answers.cc
  followed_process.cc
  inventory.cc
  serve.cc)
