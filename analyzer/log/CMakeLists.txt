add_analyzer_layer(LINKS format)
