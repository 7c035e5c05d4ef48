"""Kernels, suites and input patterns: the programs of a sweep and their inputs. Pure."""
