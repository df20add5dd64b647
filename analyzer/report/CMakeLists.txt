add_subdirectory(page)
add_analyzer_layer(LINKS command)
target_link_libraries(analyzer_report PRIVATE report_page)
