"""The conformance tests that the hardware cannot pass. Each must be refused."""

from flagtree.plugin import Exclusion

_ROUNDING = "only rounds to nearest"

EXCLUSIONS = [
    Exclusion("*float64*", "the chips have no float64", refusal="uses float64"),
    Exclusion("test_directed_rounding", f"the vector unit {_ROUNDING}", refusal=_ROUNDING),
    Exclusion("test_libdevice[add_rz]", f"the vector unit {_ROUNDING}", refusal=_ROUNDING),
    Exclusion("test_libdevice[mul_ru]", f"the vector unit {_ROUNDING}", refusal=_ROUNDING),
]
