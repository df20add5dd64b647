# Programs whose libraries change while they run, or afterwards.
test_program(reloads reloads.cc)

# The tests build this one themselves, in many ways.
add_library(step OBJECT step.c)
