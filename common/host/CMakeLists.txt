add_layer(host INTERFACE LINKS protocol)
