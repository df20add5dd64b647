add_analyzer_layer(LINKS collect views)
# Objects of their own, so that a test can link the launcher with macOS's files in their place.
set_source_files_properties(injection_linux.cc signals_linux.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
