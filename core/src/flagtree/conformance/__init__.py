"""The conformance suite: the Triton language, checked against torch and NumPy on any backend.

Run it with `pytest --pyargs flagtree.conformance`. It tests the backend that is active, and
expects each case in that plugin's `conformance_exclusions` to fail.
"""
