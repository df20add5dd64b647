add_analyzer_layer(LINKS symbols)
