"""The schedules and pipelines with which upstream MLIR compiles a generated program."""
