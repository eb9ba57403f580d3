"""The tests of libraries that were written for Huawei's fork, on an emulated 910B2."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from pathlib import Path

import nox

from nox_sessions.distributions import install_built_wheels
from nox_sessions.environment import groups
from nox_sessions.outside_suites import (
    NEWEST_TRITON,
    OUTSIDE,
    find_checkout,
    run_emulated,
    spell_pytest,
)

_CHIP = "ascend:910B2"
run_on_npu = functools.partial(run_emulated, _CHIP)


def list_namesakes(kernels: Sequence[Path], tests: Path) -> list[Path]:
    """The test file that is named after each kernel file, where there is one."""
    found = {tests / f"test_{path.name}" for folder in kernels for path in folder.glob("*.py")}
    return sorted(filter(Path.exists, found))


@nox.session(venv_backend="venv", reuse_venv=True)
def vllm_ascend(session: nox.Session) -> None:
    """vllm-ascend's tests of its Triton kernels, from a checkout."""
    install_built_wheels(session, NEWEST_TRITON, *groups("vllm-needs"))
    session.install("--no-deps", *groups("vllm"))
    # Its build writes the chip's type into the checkout, and registers it with vLLM.
    settings = {"COMPILE_CUSTOM_KERNELS": "0", "SOC_VERSION": "ascend910b2"}
    checkout = str(find_checkout(session))
    session.install("--no-deps", "--no-build-isolation", checkout, env=settings)
    tests = "tests/e2e/nightly/single_node/ops"
    # Its modules import each other in a circle, which only works when entered from this one.
    options = "-p", "unbuilt_torchvision", "-p", "vllm_ascend.ops", "--confcutdir", tests
    run_on_npu(session, *options, f"{tests}/singlecard_ops/triton", kernels="vllm_ascend")


@nox.session(venv_backend="venv", reuse_venv=True)
def sgl_kernel_npu(session: nox.Session) -> None:
    """sgl-kernel-npu's tests of its Triton kernels, from a checkout."""
    install_built_wheels(session, NEWEST_TRITON, "einops")
    names = """add_rmsnorm_bias argmax_softmax_prob chain_speculative_sampling chunk_gdn_triton
    decode_attention fused_rope_qk_mqa l1_norm mamba_conv mamba_state_update
    qkvzba_split_reshape_cat rmsnorm_split rmsnorm_without_weight scale_shift solve_tril
    split_qkv_rmsnorm_mrope split_qkv_rmsnorm_rope split_qkv_rmsnorm_rope_pos_cache_half_npu
    split_qkv_tp_rmsnorm_rope swiglu_quant tree_speculative_sampling_target_only verify_tree"""
    tests = [f"tests/python/sgl_kernel_npu/test_{name}.py" for name in names.split()]
    run_on_npu(session, *tests, source="python/sgl_kernel_npu", kernels="sgl_kernel_npu")


@nox.session(venv_backend="venv", reuse_venv=True)
def liger_ascend(session: nox.Session) -> None:
    """Liger-Kernel's tests of the kernels that it has for Ascend, from a checkout."""
    install_built_wheels(session, NEWEST_TRITON, "transformers>=5")
    checkout, kernels = find_checkout(session), "liger_kernel/ops/backends/_ascend"
    tests = list_namesakes([checkout / "src" / kernels / "ops"], checkout / "test/transformers")
    run_on_npu(session, *tests, source="src", kernels=kernels)


@nox.session(venv_backend="venv", reuse_venv=True)
def flaggems_ascend(session: nox.Session) -> None:
    """FlagGems' tests of the operators that it has for Ascend, from a checkout."""
    install_built_wheels(session, NEWEST_TRITON, "packaging", "pyyaml", "scipy", "sqlalchemy")
    checkout, kernels = find_checkout(session), "flag_gems/runtime/backend/_ascend"
    folders = [checkout / "src" / kernels / name for name in ("ops", "fused")]
    tests = "--quick", "--ref=cpu", *map(str, list_namesakes(folders, checkout / "tests"))
    run_on_npu(session, *tests, source="src", kernels=kernels, GEMS_VENDOR="ascend")


@nox.session(venv_backend="venv", reuse_venv=True)
def triton_ascend(session: nox.Session) -> None:
    """The unit tests of Huawei's fork, from a checkout."""
    install_built_wheels(session, NEWEST_TRITON, "scipy")
    run_on_npu(session, "third_party/ascend/unittest/pytest_ut")


@nox.session(venv_backend="venv", reuse_venv=True)
def npu_inductor(session: nox.Session) -> None:
    """torch.compile through torch_npu's Inductor backend, which comes from its wheel."""
    install_built_wheels(session, NEWEST_TRITON, "pyyaml")
    folder = Path(session.create_tmp()).resolve() / "torch_npu"
    session.install("--no-deps", "--upgrade", "--target", str(folder), *groups("acl"))
    environment = {
        "FLAGTREE_TORCH_NPU": str(folder),
        "PYTHONPATH": str(OUTSIDE),
        # Its workers would not have the backend.
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        "TORCHINDUCTOR_FORCE_DISABLE_CACHES": "1",
    }
    session.chdir(folder.parent)
    session.run(
        *spell_pytest(_CHIP), OUTSIDE / "npu_inductor.py", *session.posargs, env=environment
    )
