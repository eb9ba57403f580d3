"""`flagtree selftest`: the conformance suite and a short benchmark, as one report."""
