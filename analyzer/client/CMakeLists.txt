add_analyzer_layer(LINKS views log)
