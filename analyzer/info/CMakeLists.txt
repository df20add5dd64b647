add_analyzer_layer(LINKS launch)
target_include_directories(analyzer_info PRIVATE ${PROJECT_SOURCE_DIR}/preload/include)
