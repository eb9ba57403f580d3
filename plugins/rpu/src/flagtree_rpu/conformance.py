"""The types that the conformance suite avoids on the RPU, and every test that the RPU refuses.

A listed test must fail with its refusal, and any other must pass. The first match counts.
"""

from flagtree.plugin import Exclusion

MISSING_DTYPES = (
    *("bfloat16", "float32", "float64", "float8_e4m3fn", "float8_e5m2"),
    # The chip reads these, but cannot store them.
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)

_MISSING_FUNCTIONS = (  # noqa: SIM905
    "acos acosh add_rz asin asinh atan atan2 atanh cbrt copysign cos cosh cospi cyl_bessel_i0 "
    "cyl_bessel_i1 erfc erfcinv erfcx erfinv exp10 expm1 fmod hypot ilogb lgamma llrint mul_ru "
    "nearbyint normcdf normcdfinv pow round sin sinh sinpi tan trunc"
).split()
#: The seeds below 200 whose kernels do not fit. Each has tiles of 16,384 elements.
_OVERSIZED_SEEDS = 1, 31, 39, 49, 57, 79, 89, 97, 107, 113, 121, 123, 137, 139, 165, 167
#: Patterns for the seeds from 200 on, which the suite runs only on request.
_OTHER_SEEDS = *(f"{hundreds}??" for hundreds in range(2, 10)), "????*"
_TOO_LARGE = "the tiles do not fit in vector memory"
_OUT_OF_MEMORY = "out of resource: vector memory"


def _refuse(reason: str, refusal: str, *patterns: str) -> list[Exclusion]:
    return [Exclusion(pattern, reason, refusal=refusal) for pattern in patterns]


EXCLUSIONS = [
    *_refuse(
        "the only float type is fp16",
        "its only floats are fp16",
        "test_a_float64_argument",
        "test_a_long_half_precision_sum_keeps_its_digits",
        "test_contended_additions[bfloat16-*]",
        "test_conversions_to_float64",
        "test_floats_out_of_range_saturate_as_integers",
        "test_fp8_saturates[*]",
        "test_large_tiles_with_any_strides[torch.float64]",
        "test_libdevice[signbit]",
        "test_libdevice_in_float64",
        "test_long_sums_in_float32[*]",
        "test_long_sums_of_pairs[bfloat16-*]",
        "test_narrow_floats_round_to_nearest_even[*]",
        "test_other_fp8_kinds[*]",
        "test_pointers_as_values",
        "test_rounding_toward_zero[*]",
        "test_scaled_dot[*]",
        *(
            f"{test}[{dtype}*]"
            for test in (
                "test_a_sum_of_outer_products",
                "test_builtin_reductions",
                "test_conversions",
                "test_dot",
                "test_float_operators",
                "test_language_math",
                "test_updates_return_the_old_value",
            )
            for dtype in ("bfloat16", "float32", "float64", "float8")
        ),
    ),
    *_refuse(
        "the chip has no atomic operations",
        "has no atomic operations",
        "test_a_spin_lock",
        "test_an_address_may_lead_into_another_argument[*-atomic]",
        "test_atomic_load_store_and_poll",
        "test_compare_and_swap",
        "test_contended_additions[*]",
        "test_every_program_runs_once[*]",
        "test_programs_exchange_*atomics]",
        "test_programs_exchange_*counter]",
        "test_updates_return_the_old_value[int*]",
        "test_waiting_for_an_earlier_program",
    ),
    *_refuse(
        "the chip cannot store integers or booleans",
        "can only store fp16",
        "test_a_maximum_with_its_index_among_ties_and_nans[*]",
        "test_a_flattened_loop_whose_inner_bound_is_stored",
        "test_a_load_after_a_wait_is_not_the_one_before",
        "test_a_load_is_over_before_a_flag_that_frees_its_memory",
        "test_a_long_unrolled_loop",
        "test_a_reshaped_tile_stays_in_step_with_indices_and_masks",
        "test_an_address_may_lead_into_another_argument[*]",
        "test_an_unrolled_loop_that_divides",
        "test_bit_counts[*]",
        "test_custom_combiners",
        "test_high_half_of_a_product[*]",
        "test_integer_operators[*]",
        "test_large_tiles_with_any_strides[torch.bool]",
        "test_large_tiles_with_any_strides[torch.int8]",
        "test_programs_exchange_*flags]",
        "test_scalar_arguments_and_tuples",
        "test_scans[*]",
    ),
    *_refuse(
        "the function is neither an instruction of the chip nor expanded into some",
        "is not supported on the RPU",
        "test_constant_powers",
        "test_directed_rounding",
        *(f"test_libdevice[{function}]" for function in _MISSING_FUNCTIONS),
    ),
    *_refuse("tl.randn needs a cosine", "'math.cos' is not supported", "test_random_numbers"),
    *_refuse("tl.histogram is not lowered", "tl.histogram is not supported", "test_histogram"),
    *_refuse("the matrix unit has no integers", "only multiplies floats", "test_dot[int8-*]"),
    *_refuse(
        "the chip cannot print or stop with a message",
        "cannot print or assert",
        "test_a_failed_assertion_names_its_message_and_line",
        "test_an_assertion_that_holds",
        "test_device_print",
        "test_prints_beside_an_assertion",
    ),
    *_refuse(
        "the combiner has an assertion",
        "'cf.assert' is not supported",
        "test_a_combiner_meets_no_padding[*]",
    ),
    *_refuse(
        "a branch for each element is not lowered",
        "'scf.if' is not supported",
        "test_long_sums_of_pairs[*-add_pairs_by_branching]",
        "test_map_elementwise",
    ),
    *_refuse(
        "an access must derive from one pointer argument",
        "cannot use a pointer as a number",
        "test_a_dot_reads_through_another_argument",
        "test_joined_pointers_beside_concatenated_loads",
    ),
    *_refuse(
        _TOO_LARGE,
        _OUT_OF_MEMORY,
        "test_long_sums_of_pairs[float16-*]",
        *(f"test_generated_kernel[{seed}]" for seed in _OVERSIZED_SEEDS),
    ),
    *(
        Exclusion(
            f"test_generated_kernel[{seeds}]", _TOO_LARGE, refusal=_OUT_OF_MEMORY, may_pass=True
        )
        for seeds in _OTHER_SEEDS
    ),
]
