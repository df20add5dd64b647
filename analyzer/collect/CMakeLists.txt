add_analyzer_layer(LINKS analysis log)
