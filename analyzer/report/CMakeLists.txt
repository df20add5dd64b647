add_subdirectory(page)
add_analyzer_group(report charts.cc flame.cc outline.cc report.cc segments.cc subject.cc timeline.cc)
target_link_libraries(vramtrace_analyzer PRIVATE report_page)
