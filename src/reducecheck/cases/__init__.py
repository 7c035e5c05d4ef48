"""What to test: kernels, suites, their MLIR and their inputs. Pure."""
