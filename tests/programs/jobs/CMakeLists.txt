# Programs that die, or run as many processes.
