# The test builds this one itself.
add_library(holds_fork_lock OBJECT holds_fork_lock.c)
