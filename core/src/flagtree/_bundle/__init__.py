"""Bundles: compiled kernels and autotuners' choices, which a process uses in place of its own."""
