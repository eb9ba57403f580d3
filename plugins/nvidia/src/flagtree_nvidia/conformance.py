"""The conformance tests that this backend cannot pass."""

from flagtree import triton_compat
from flagtree.plugin import Exclusion


def list_exclusions() -> list[Exclusion]:
    exclusions = [
        Exclusion("test_assembly_for_another_chip*", "PTX is this chip's own"),
        Exclusion("test_other_fp8_kinds[float8e4b8]", "Triton has this type only on AMD"),
        Exclusion("test_other_fp8_kinds[float8e5b16]", "Triton has this type only on AMD"),
    ]
    if triton_compat.release() == (3, 6):
        reason = "stock Triton 3.6's passes hang"
        exclusions.append(Exclusion("test_generated_kernel[124]", reason, run=False))
        reason = "stock Triton 3.6 computes wrong values too"
        exclusions.append(Exclusion("test_generated_loop[76]", reason, may_pass=True))
    return exclusions
