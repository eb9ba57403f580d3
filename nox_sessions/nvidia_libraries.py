"""The tests of libraries that were written for NVIDIA's GPUs, on an emulated H100."""

from __future__ import annotations

import functools

import nox

from nox_sessions.distributions import install_built_wheels
from nox_sessions.environment import groups
from nox_sessions.outside_suites import NEWEST_TRITON, find_checkout, run_emulated

run_on_gpu = functools.partial(run_emulated, "nvidia:sm90")
#: Those that need none of vLLM's CUDA operators, and no model.
_VLLM_TESTS = """kernels/attention/test_lightning_attn kernels/attention/test_pack_unpack_triton
kernels/attention/test_prefix_prefill kernels/attention/test_triton_decode_attention
kernels/attention/test_triton_prefill_attention kernels/attention/test_triton_unified_attention
kernels/core/test_fused_rms_norm_gated
kernels/core/test_vit_bilinear_pos_embed kernels/core/test_vit_fp8_quant
kernels/mamba/test_causal_conv1d kernels/mamba/test_mamba_ssm_ssd
kernels/moe/test_count_expert_num_tokens kernels/moe/test_gemma4router
kernels/quantization/test_awq_triton kernels/quantization/test_int8_kernel
kernels/quantization/test_triton_scaled_mm kernels/test_fla_layernorm_guard
kernels/test_fused_gdn_post_conv kernels/test_fused_recurrent_packed_decode
kernels/test_fused_sigmoid_gating_delta_rule v1/spec_decode/test_eagle_step_kernel
v1/worker/test_gpu_gumbel_sample"""


@nox.session(venv_backend="venv", reuse_venv=True)
def fla_emulated(session: nox.Session) -> None:
    """flash-linear-attention's tests of its operators and modules, from a checkout."""
    # It refuses older releases on Hopper, and Triton 3.9 refuses some of its autotuners' keys.
    install_built_wheels(session, "3.8.0", "einops", "transformers>=5")
    run_on_gpu(session, "tests/ops", "tests/modules")


@nox.session(venv_backend="venv", reuse_venv=True)
def liger_emulated(session: nox.Session) -> None:
    """Liger-Kernel's tests of its kernels, from a checkout."""
    install_built_wheels(session, NEWEST_TRITON, "transformers==4.57.*")
    checkout = find_checkout(session)
    kernels = (checkout / "src/liger_kernel/ops").glob("*.py")
    tests = (checkout / "test/transformers" / f"test_{path.name}" for path in sorted(kernels))
    run_on_gpu(session, *(path for path in tests if path.exists()), source="src")


@nox.session(venv_backend="venv", reuse_venv=True)
def vllm_emulated(session: nox.Session) -> None:
    """vLLM's tests of its Triton kernels, from its sdist, on its wheel of the same release."""
    # It has block pointers, which Triton 3.8 has removed.
    install_built_wheels(session, "3.7.1", *groups("vllm-needs"), "tblib")
    session.install("--no-deps", *groups("vllm"))
    tests = [f"tests/{name}.py" for name in _VLLM_TESTS.split()]
    run_on_gpu(session, "-p", "unbuilt_torchvision", *tests)
