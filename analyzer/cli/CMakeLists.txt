# The tests link the launcher to macOS's injection too.
add_analyzer_group(launcher
  collect_command.cc
  collector_watch.cc
  installation.cc
  job_run.cc
  open_mpi.cc
  run_command.cc
  summary_printer.cc)

set(commands info_command.cc info_trials.cc output.cc output_kinds.cc view_command.cc)
set(parsers main.cc view_options.cc)
add_executable(vramtrace ${commands} ${parsers} injection_${os}.cc)
set_source_files_properties(${commands} PROPERTIES UNITY_GROUP commands)
set_source_files_properties(${parsers} PROPERTIES UNITY_GROUP parsers)
compile_in_groups(vramtrace)
target_link_libraries(vramtrace PRIVATE vramtrace_analyzer CLI11::CLI11)
target_compile_definitions(vramtrace PRIVATE VRAMTRACE_VERSION="${PROJECT_VERSION}")
set_target_properties(vramtrace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(vramtrace vramtrace_shim)
