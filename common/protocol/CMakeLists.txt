add_layer(protocol INTERFACE)
