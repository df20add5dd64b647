add_analyzer_layer(LINKS log)
