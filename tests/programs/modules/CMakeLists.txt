# Programs whose libraries change while they run, or afterwards.
