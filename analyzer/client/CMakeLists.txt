add_analyzer_layer(LINKS command log)
