add_analyzer_layer(LINKS replay run system)
