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
        inherited = "stock Triton 3.6 gives the same wrong result on sm90"
        wrong = 171, 176, 224, 322, 326, 429, 952
        exclusions += [
            *(Exclusion(f"test_generated_kernel[{seed}]", inherited) for seed in wrong),
            Exclusion("test_generated_kernel[124]", "stock Triton 3.6's passes hang", run=False),
        ]
    return exclusions
