add_analyzer_layer(LINKS trace LINUX_ONLY vendor_gpus.cc)
