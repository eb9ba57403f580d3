"""Builds, checks and measures FlagTree. `nox --list` shows the sessions.

Most sessions share one environment, `.venv`, and build folders under `build/` that are kept.
"""

from __future__ import annotations

import functools
import os
import shutil
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path

import nox

ROOT = Path(__file__).resolve().parent
BIN = ROOT / ".venv" / "bin"
LLVM = Path(os.environ.get("LLVM_SYSPATH") or "/usr/lib/llvm-22") / "bin"
CONFORMANCE = ROOT / "core/src/flagtree/conformance"
OUTSIDE = ROOT / "tests/outside"
OUTSIDE_BACKEND = os.environ.get("FLAGTREE_BACKEND", "").strip().lower() or "cpu"
PLUGINS = ("cpu", "nvidia", "ascend", "rpu")
RELEASES = ("3.5.1", "3.6.0", "3.7.1", "3.8.0", "3.9.0")
HAS_GPU = bool(shutil.which("nvidia-smi"))
HAS_NPU = Path("/dev/davinci_manager").exists()
SIMULATED_ASCEND = {"FLAGTREE_BACKEND": "ascend", "FLAGTREE_SIMULATE": "1"}
PROJECT = nox.project.load_toml(ROOT / "pyproject.toml")

nox.options.default_venv_backend = "none"
nox.options.sessions = ["lint", "test", "cpu", "nvidia", "ascend_quick", "rpu", "wheels"]
# The other sessions have the newest release.
nox.options.sessions += ["matrix(triton='3.6.0')"]


def run(session: nox.Session, tool: str, *arguments: str | Path, **environment: str) -> None:
    path = os.pathsep.join([str(BIN), os.environ["PATH"]])
    session.run(BIN / tool, *arguments, external=True, env={"PATH": path, **environment})


def install(session: nox.Session, *arguments: str | Path) -> None:
    if not BIN.exists():
        session.run(sys.executable, "-m", "venv", BIN.parent)
    run(session, "pip", "install", "--quiet", *arguments)


def groups(*names: str) -> tuple[str, ...]:
    return nox.project.dependency_groups(PROJECT, *names)


def build_settings(option: str, plugin: str) -> list[str]:
    return [
        f"{option}=build-dir={ROOT / 'build' / plugin}",
        f"{option}=cmake.define.FLAGTREE_BUILD_OPT=ON",
        f"{option}=cmake.define.FLAGTREE_WERROR=ON",
    ]


def once_per_run(step: Callable[..., None]) -> Callable[..., None]:
    """Several sessions need the same steps, and each would otherwise repeat them."""
    done = set()

    @functools.wraps(step)
    def wrapper(session: nox.Session, *arguments: str) -> None:
        if arguments not in done:
            step(session, *arguments)
            done.add(arguments)

    return wrapper


@once_per_run
def install_core(session: nox.Session) -> None:
    install(session, *groups("build", "run"), "--editable", "core")


@once_per_run
def install_plugin(session: nox.Session, plugin: str) -> None:
    install_core(session)
    session.log(f"Building flagtree-{plugin}. The first build takes a few minutes.")
    options = "--no-build-isolation", "--no-deps", *build_settings("--config-settings", plugin)
    install(session, *options, "--editable", f"plugins/{plugin}")


@once_per_run
def install_everything(session: nox.Session) -> None:
    install(session, *groups("test"))
    for plugin in PLUGINS:
        install_plugin(session, plugin)


def filecheck(session: nox.Session, build: Path, *folders: str) -> None:
    run(session, "lit", "-sv", f"-Dbuild={build}", f"-Dllvm={LLVM}", *folders)


def pytest(session: nox.Session, *arguments: str | Path, **environment: str) -> None:
    run(session, "pytest", "-q", "-n", "auto", *arguments, **environment)


@nox.session
def build(session: nox.Session) -> None:
    """Build the named plugins, or all, into .venv."""
    for plugin in session.posargs or PLUGINS:
        install_plugin(session, plugin)


@nox.session
def example(session: nox.Session) -> None:
    """Build what this machine can use, and run an example."""
    for plugin in ["cpu"] + HAS_GPU * ["nvidia"] + HAS_NPU * ["ascend"]:
        install_plugin(session, plugin)
    run(session, "flagtree", "doctor")
    run(session, "python", "examples/softmax.py")


@nox.session
def lint(session: nox.Session) -> None:
    """ruff and clang-format on all code, and mypy on the source."""
    install(session, *groups("lint"))
    run(session, "ruff", "check")
    run(session, "ruff", "format", "--check")
    run(session, "mypy")
    sources = session.run("git", "ls-files", "*.c", "*.cpp", "*.h", silent=True) or ""
    session.run(LLVM / "clang-format", "--dry-run", "--Werror", *sources.split(), log=False)


@nox.session
def test(session: nox.Session) -> None:
    """Core, the SDK's passes, and what crosses packages."""
    install_everything(session)
    filecheck(session, ROOT / "build/cpu", "core/tests/sdk")
    pytest(session, "core/tests", "tests", *session.posargs)


@nox.session
def cpu(session: nox.Session) -> None:
    """flagtree-cpu."""
    install_everything(session)
    filecheck(session, ROOT / "build/cpu", "plugins/cpu/tests/passes")
    pytest(session, "plugins/cpu/tests", CONFORMANCE, *session.posargs, FLAGTREE_BACKEND="cpu")


@nox.session
def avx2(session: nox.Session) -> None:
    """The CPU's fast paths and the conformance suite, without AVX-512."""
    install_everything(session)
    tests = "plugins/cpu/tests/test_shortcuts.py", CONFORMANCE
    pytest(session, *tests, *session.posargs, FLAGTREE_BACKEND="cpu", FLAGTREE_CPU_ISA="avx2")


@nox.session
def nvidia(session: nox.Session) -> None:
    """flagtree-nvidia. Tests that need a GPU skip without one."""
    install_everything(session)
    filecheck(session, ROOT / "build/nvidia", "plugins/nvidia/tests/passes")
    pytest(session, "plugins/nvidia/tests", *session.posargs)
    if HAS_GPU:
        pytest(session, CONFORMANCE, *session.posargs, FLAGTREE_BACKEND="nvidia")


def fetch_acl_headers(session: nox.Session) -> str:
    """CANN's own headers are not public, but the torch_npu wheel has a copy."""
    folder = ROOT / "build/torch_npu"
    if not (folder / "torch_npu").exists():
        run(session, "pip", "download", "--quiet", "--no-deps", "-d", folder, *groups("acl"))
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            wheel.extractall(
                folder, [n for n in wheel.namelist() if "/include/" in n and "acl" in n]
            )
    return str(folder / "torch_npu/include")


def check_ascend(session: nox.Session, *arguments: str | Path, **environment: str) -> None:
    install_everything(session)
    install(session, "--no-deps", *groups("liger"))
    filecheck(session, ROOT / "build/ascend", "plugins/ascend/tests/passes")
    environment |= SIMULATED_ASCEND | {"FLAGTREE_ACL_HEADERS": fetch_acl_headers(session)}
    pytest(session, "plugins/ascend/tests", CONFORMANCE, *arguments, **environment)


@nox.session
def ascend_quick(session: nox.Session) -> None:
    """flagtree-ascend in simulation, without its slowest tests."""
    slow = "test_a_long_unrolled_loop or test_random_numbers or 50257"
    check_ascend(session, "-k", f"not ({slow})", *session.posargs, FLAGTREE_SEEDS="0:10")


@nox.session
def ascend(session: nox.Session) -> None:
    """All of flagtree-ascend: in simulation, beside Huawei's Triton, and on an NPU if present."""
    check_ascend(session, *session.posargs)
    peer = ROOT / "build/triton-ascend"
    session.run(sys.executable, "-m", "venv", peer, external=True)
    session.run(peer / "bin/pip", "install", "--quiet", "--no-deps", *groups("peer"), external=True)
    run(session, "python", "benchmarks/ascend.py", peer / "bin/python")
    if HAS_NPU:
        # torch_npu refuses a CUDA build of torch.
        install(session, "torch==2.13.0+cpu", "torch_npu==2.13.*")
        tests = "plugins/ascend/tests", CONFORMANCE, "--numprocesses=0"
        pytest(session, *tests, *session.posargs, FLAGTREE_BACKEND="ascend", FLAGTREE_SIMULATE="0")


@nox.session
def rpu(session: nox.Session) -> None:
    """flagtree-rpu and its runner: in simulation, and on a board if there is one."""
    install_everything(session)
    filecheck(session, ROOT / "build/rpu", "plugins/rpu/tests/passes")
    tests = "plugins/rpu/tests", "tools/launch_runner/tests", CONFORMANCE
    seeds = os.environ.get("FLAGTREE_SEEDS", "0:60")
    simulated = {"FLAGTREE_BACKEND": "rpu", "FLAGTREE_SIMULATE": "1", "RPU_LK_REQUIRE": "0"}
    pytest(session, *tests, FLAGTREE_SEEDS=seeds, **simulated)
    on_board = [f"plugins/rpu/tests/test_{name}.py" for name in ("board", "rpu_kernels")]
    pytest(session, *on_board, "--numprocesses=0", "-rs", *session.posargs, FLAGTREE_SIMULATE="0")


def repair_wheels(session: nox.Session, folder: Path) -> None:
    """auditwheel checks what each plugin needs of the system, and tags it as manylinux."""
    install(session, *groups("audit"))
    for wheel in list(folder.glob("*-linux_*.whl")):
        run(session, "auditwheel", "repair", "--wheel-dir", folder, wheel)
        wheel.unlink()


@once_per_run
def build_distributions(session: nox.Session) -> None:
    install(session, *groups("build"))
    for stale in ("dist", "core/build"):
        shutil.rmtree(ROOT / stale, ignore_errors=True)
    command = "python", "-m", "build", "--no-isolation", "--sdist", "--wheel", "--outdir", "dist"
    run(session, *command, "core")
    for plugin in PLUGINS:
        run(session, *command, *build_settings("--config-setting", plugin), f"plugins/{plugin}")
    repair_wheels(session, ROOT / "dist")


def check_distributions(session: nox.Session, *arguments: str) -> None:
    build_distributions(session)
    install(session, *groups("test"))
    pytest(
        session,
        "tests/distributions",
        "--numprocesses=0",
        *arguments,
        FLAGTREE_DIST=str(ROOT / "dist"),
    )


@nox.session
def wheels(session: nox.Session) -> None:
    """Build every wheel and sdist into dist/, and inspect them."""
    check_distributions(session, "-k", "test_contents")


@nox.session
def installs(session: nox.Session) -> None:
    """Install from the wheels, the sdists and git into new environments. Builds twice more."""
    check_distributions(session, "-k", "test_installs", *session.posargs)


@nox.session
def manual(session: nox.Session) -> None:
    """The manual's slow commands, in new environments: among them, a new plugin's."""
    build_distributions(session)
    install(session, *groups("test"))
    tests = "tests/test_manual.py", "--numprocesses=0", "-k", "slow"
    pytest(session, *tests, *session.posargs, FLAGTREE_DIST=str(ROOT / "dist"))


@nox.session(python=["3.10", "3.13"], venv_backend="venv", reuse_venv=True)
def pythons(session: nox.Session) -> None:
    """Wheels for the oldest and the newest Python, which then run an example."""
    folder = Path(session.create_tmp()).resolve()
    shutil.rmtree(folder)
    session.install(*groups("build", "run"))
    command = "python", "-m", "build", "--no-isolation", "--wheel", "--outdir", folder
    session.run(*command, "core")
    for plugin in PLUGINS:
        session.run(*command, *build_settings("--config-setting", plugin), f"plugins/{plugin}")
    repair_wheels(session, folder)
    session.install("--no-deps", "--force-reinstall", *map(str, folder.glob("*.whl")))
    session.install("flagtree-core")
    session.run("python", "tests/distributions/load_plugins.py")
    session.run("python", "examples/softmax.py")
    session.run("python", "examples/softmax.py", env=SIMULATED_ASCEND)


def install_built_wheels(session: nox.Session, triton: str, *needs: str) -> None:
    """Fills the session's own environment."""
    build_distributions(session)
    session.install(*groups("run", "test"), *needs)
    session.install("--no-deps", f"triton=={triton}")
    session.install("--no-deps", "--force-reinstall", *map(str, (ROOT / "dist").glob("*.whl")))


@nox.session(venv_backend="venv", reuse_venv=True)
@nox.parametrize("triton", RELEASES)
def matrix(session: nox.Session, triton: str) -> None:
    """What depends on Triton's release, from the same wheels on each."""
    if triton == "3.9.0" and sys.version_info < (3, 11):
        session.skip("Triton 3.9 needs Python 3.11")
    install_built_wheels(session, triton)
    tests = "tests/test_examples.py", "tests/test_cross_compile.py", "plugins/nvidia/tests"
    tests += (
        "tests/test_check.py::test_each_target_takes_its_own_branches",
        "tests/test_check.py::test_autotuning_needs_only_one_configuration_to_fit",
        "tests/test_many_machines.py::test_a_second_machine_compiles_nothing",
    )
    command = "pytest", "-q", "-n", "auto", *session.posargs
    session.run(*command, *tests)
    environment = {"FLAGTREE_BACKEND": "cpu", "FLAGTREE_SEEDS": "0:40"}
    session.run(*command, "--pyargs", "flagtree.conformance", env=environment)


def run_outside_suite(
    session: nox.Session,
    *arguments: str | Path,
    exceptions: str = "",
    needs: tuple[str, ...] = (),
    **environment: str,
) -> None:
    """Runs tests in the checkout that the first argument names, by default on the CPU."""
    if not session.posargs:
        session.error(f"name the checkout: nox -s {session.name} -- PATH [pytest arguments]")
    checkout, *extra = session.posargs
    checkout_path = Path(session.invoked_from, checkout).resolve()
    install_built_wheels(session, "3.6.0", *needs)
    session.chdir(checkout_path)
    # Counting launches takes a hook, which would keep a GPU's launches off their usual path.
    if OUTSIDE_BACKEND != "nvidia":
        extra += [
            "-p",
            "outside_suite",
            *[f"--exceptions={OUTSIDE / exceptions}"] * bool(exceptions),
        ]
    paths = os.pathsep.join(map(str, (OUTSIDE, checkout_path / "src")))
    session.run(
        "pytest", "-q", "-p", "no:cacheprovider", "-c", os.devnull,
        "--rootdir", checkout_path, "--confcutdir", checkout_path, *arguments, *extra,
        env={"FLAGTREE_BACKEND": OUTSIDE_BACKEND, "PYTHONPATH": paths, **environment},
    )  # fmt: skip


@nox.session(venv_backend="venv", reuse_venv=True)
def triton_suite(session: nox.Session) -> None:
    """Triton's test_core.py, from a checkout of Triton 3.6."""
    tests = "python/test/unit/language/test_core.py"
    device = "cuda" if OUTSIDE_BACKEND == "nvidia" else "cpu"
    run_outside_suite(session, tests, f"--device={device}", "-n", "auto", exceptions="triton.txt")


@nox.session(venv_backend="venv", reuse_venv=True)
def liger(session: nox.Session) -> None:
    """Liger-Kernel's own tests of its main kernels, from a checkout."""
    kernels = "softmax swiglu rms_norm layer_norm geglu rope cross_entropy kl_div jsd"
    kernels += " fused_linear_cross_entropy"
    tests = [f"test/transformers/test_{kernel}.py" for kernel in kernels.split()]
    run_outside_suite(session, *tests, exceptions="liger.txt", needs=("transformers==4.57.*",))


@nox.session(venv_backend="venv", reuse_venv=True)
def liger_check(session: nox.Session) -> None:
    """`flagtree check` over four of Liger-Kernel's test files, from a checkout."""
    tests = OUTSIDE / "liger_check.py"
    run_outside_suite(session, tests, "-s", needs=("transformers==4.57.*",))


@nox.session(venv_backend="venv", reuse_venv=True)
def flaggems(session: nox.Session) -> None:
    """FlagGems' operators against torch, from a checkout."""
    tests = OUTSIDE / "flaggems_operators.py"
    run_outside_suite(
        session, tests, needs=("packaging", "pyyaml", "sqlalchemy"), GEMS_VENDOR="arm"
    )


@nox.session
def generated(session: nox.Session) -> None:
    """10,000 generated kernels against NumPy, or the seeds given as START:STOP."""
    install_everything(session)
    seeds = session.posargs[0] if session.posargs else "0:10000"
    pytest(session, CONFORMANCE / "test_generated.py", FLAGTREE_SEEDS=seeds, FLAGTREE_BACKEND="cpu")


@nox.session
def sanitize(session: nox.Session) -> None:
    """The passes under AddressSanitizer and UBSan, and the TTIR reader on mutated text."""
    install_everything(session)
    build = ROOT / "build/sanitize"
    pybind11 = session.run(BIN / "python", "-m", "pybind11", "--cmakedir", silent=True) or ""
    run(
        session, "cmake", "-S", "plugins/cpu", "-B", build, "-G", "Ninja",
        "-DCMAKE_BUILD_TYPE=Release", "-DFLAGTREE_BUILD_OPT=ON", "-DFLAGTREE_SANITIZE=ON",
        f"-DPython_EXECUTABLE={BIN / 'python'}", f"-Dpybind11_DIR={pybind11.strip()}",
    )  # fmt: skip
    run(session, "ninja", "-C", build, "flagtree-opt")
    filecheck(session, build, "core/tests/sdk", "plugins/cpu/tests/passes")
    pytest(session, "tests/test_mutated_ttir.py", FLAGTREE_OPT=str(build / "flagtree-opt"))


@nox.session
def bench(session: nox.Session) -> None:
    """Run the named files of benchmarks/, or those that this machine can."""
    install_everything(session)
    install(session, *groups("bench"))
    install(session, "--no-deps", *groups("liger"))
    usable = ["import_time", "cpu", *HAS_GPU * ["nvidia", "nvidia_libraries", "nvidia_vendor"]]
    for name in session.posargs or usable:
        if name == "nvidia_libraries":
            # The servers' dependencies would replace torch and Triton. The kernels need only these.
            install(session, "einops", "packaging", "pyyaml", "sqlalchemy==2.0.48")
            install(session, "--no-deps", *groups("libraries"))
        run(session, "python", f"benchmarks/{name}.py")
