# Programs that do what a preloaded library could disturb.
