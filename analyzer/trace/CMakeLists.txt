add_analyzer_layer(LINKS base)
