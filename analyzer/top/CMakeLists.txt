add_analyzer_group(top console.cc job.cc screen.cc top.cc)
