"""How much longer `import triton` takes with FlagTree installed."""

import statistics
import subprocess
import sys

ROUNDS = 31

# Hiding our entry point from Triton gives the same environment without FlagTree.
PROGRAM = """
import importlib.metadata as metadata, sys, time
everything = metadata.entry_points
def entry_points():
    found = everything(group="triton.backends")
    return metadata.EntryPoints(entry for entry in found if entry.name != sys.argv[1])
metadata.entry_points = entry_points
start = time.perf_counter()
import triton
print(time.perf_counter() - start)
assert ("flagtree" in sys.modules) == (sys.argv[1] != "flagtree")
"""


def main() -> None:
    samples: dict[str, list[float]] = {"flagtree": [], "nothing": []}
    for _ in range(ROUNDS):
        for hidden, times in samples.items():
            times.append(float(subprocess.check_output([sys.executable, "-c", PROGRAM, hidden])))
    stock, ours = (1e3 * statistics.median(times) for times in samples.values())
    print(f"import triton: {stock:.1f} ms without FlagTree, {ours:.1f} ms with it")


if __name__ == "__main__":
    main()
