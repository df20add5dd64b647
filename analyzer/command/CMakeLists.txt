add_analyzer_layer(LINKS format)
target_link_libraries(analyzer_command PRIVATE CLI11::CLI11)
