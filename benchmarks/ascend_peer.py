"""The half of `ascend.py` that runs in triton-ascend's environment, which has no torch.

    python ascend_peer.py FOLDER

Reads `kernels.py` and `launch.json` there, and writes `kernel.mlir`, the input of
bishengir-compile, or else prints a short cause. The fork's own stages do the work, with their
default options.
"""

import importlib
import json
import subprocess
import sys
from pathlib import Path

from triton._C.libtriton import ir
from triton.backends.ascend import compiler
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompilationError


def lower(folder: Path) -> str:
    launch = json.loads((folder / "launch.json").read_text())
    sys.path.insert(0, str(folder))
    kernel = getattr(importlib.import_module("kernels"), launch["name"])
    hints = {kernel.arg_names.index(name): hint for name, hint in launch["hints"].items()}
    attributes = compiler.AscendAttrsDescriptor.from_hints(hints)
    source = ASTSource(kernel, launch["signature"], launch["constants"], attributes)

    # `triton.compile` would go on to a stage that asks a device for its name.
    backend = compiler.AscendBackend(GPUTarget("npu", launch["chip"], 0))
    options = backend.parse_options(launch["options"])
    metadata, stages, context = dict(vars(options)), {}, ir.context()
    backend.add_stages(stages, options)
    ir.load_dialects(context)
    module = source.make_ir(
        options, backend.get_codegen_implementation(), backend.get_module_map(), context
    )
    linalg = stages["ttadapter"](stages["ttir"](module, metadata), metadata)
    return compiler._parse_linalg_metadata(linalg, metadata)[0]


def main() -> None:
    folder = Path(sys.argv[1])
    try:
        (folder / "kernel.mlir").write_text(lower(folder))
    except subprocess.CalledProcessError as failure:
        print(failure.stderr.decode(errors="replace"), file=sys.stderr)
        print("adapter", "crashes" if failure.returncode < 0 else "refuses")
    except CompilationError as failure:
        print(failure, file=sys.stderr)
        print("front end refuses")


if __name__ == "__main__":
    main()
