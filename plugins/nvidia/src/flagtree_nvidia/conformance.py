"""The conformance tests that this backend cannot pass."""

from flagtree import triton_compat
from flagtree.plugin import Exclusion


def list_exclusions() -> list[Exclusion]:
    exclusions = [
        Exclusion("test_assembly_for_another_chip*", "PTX is this chip's own"),
        Exclusion("test_other_fp8_kinds[float8e4b8]", "Triton has this type only on AMD"),
        Exclusion("test_other_fp8_kinds[float8e5b16]", "Triton has this type only on AMD"),
        *(
            Exclusion(test, "only a barrier orders the threads of a program", may_pass=True)
            for test in ("test_an_address_may_lead_into_*", "test_a_dot_reads_through_another_*")
        ),
        Exclusion(
            "test_a_load_after_a_wait_is_not_the_one_before",
            "without an atomic that acquires, a load may take an old value from the L1 cache",
            may_pass=True,
        ),
    ]
    if triton_compat.release() == (3, 6):
        reason = "stock Triton 3.6's passes hang"
        exclusions.append(Exclusion("test_generated_kernel[124]", reason, run=False))
        reason = "stock Triton 3.6 computes wrong values too"
        exclusions.append(Exclusion("test_generated_loop[76]", reason, may_pass=True))
    return exclusions
