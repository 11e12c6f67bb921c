# The benchmark program.
