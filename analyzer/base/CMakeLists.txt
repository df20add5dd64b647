add_analyzer_layer()
