"""The TTIR reader, given damaged text, reports an error or accepts it. It never crashes.

`nox -s sanitize` sets FLAGTREE_OPT to a build with sanitizers, and then tries far more.
"""

import os
import random
import re
import subprocess
import sys

import pytest

OPT = os.environ.get("FLAGTREE_OPT")
BATCHES, BATCH = (40, 500) if OPT else (2, 250)
#: Which conformance tests supply the kernels.
SELECTION = "" if OPT else "shapes or control_flow or atomics"
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "allow_user_poisoning=0:exitcode=99:detect_leaks=0",
    "UBSAN_OPTIONS": "exitcode=99",
}
SEPARATOR = "\n// -----\n"
ODD_WORDS = [
    "0",
    "-1",
    "3",
    "4294967296",
    "1048576",
    "i1",
    "i128",
    "index",
    "f80",
    "?",
    "*",
    "none",
]

IN_PROCESS = f"""
import sys, flagtree
from flagtree_cpu import _native
for text in sys.stdin.read().split({SEPARATOR!r}):
    try:
        _native.lower(text, "flagtree-lower-to-tile-ir")
    except flagtree.CompileError as error:
        print("error:", error, file=sys.stderr)
"""


def mutate(text, generator):
    """Mostly keeps the syntax, so that the verifiers and the lowering are reached."""
    words = re.findall(r"%\w+|[a-z]+\.[a-z_.]+|[if]\d+|\d+|\w+|\s+|.", text)
    place = generator.choice([i for i, word in enumerate(words) if not word.isspace()])
    old = words[place]
    similar = [w for w in words if w[0] == old[0] or (w[0].isdigit() and old[0].isdigit())]
    new = generator.choice(generator.choice([similar, similar, similar, ODD_WORDS, words, [""]]))
    if generator.random() < 0.3:
        return "".join(new if word == old else word for word in words)
    return "".join([*words[:place], new, *words[place + 1 :]])


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """The TTIR of every kernel that parts of the conformance suite compile."""
    cache = tmp_path_factory.mktemp("corpus")
    command = [sys.executable, "-m", "pytest", "--pyargs", "flagtree.conformance", "-k", SELECTION]
    environment = {
        "TRITON_KERNEL_DUMP": "1",
        "TRITON_DUMP_DIR": str(cache),
        "FLAGTREE_SEEDS": "0:5",
    }
    environment |= {"FLAGTREE_BACKEND": "cpu", "TRITON_ALWAYS_COMPILE": "1"}
    subprocess.run(command, env=os.environ | environment, check=True, cwd=cache)
    # Locations would take most of the mutations.
    texts = {
        re.sub(r"^#loc.*\n| loc\((?:[^()]|\([^()]*\))*\)", "", path.read_text(), flags=re.MULTILINE)
        for path in cache.rglob("*.ttir")
    }
    return sorted(text for text in texts if len(text) < 12000)


@pytest.mark.parametrize("seed", range(BATCHES))
def test_mutations_never_crash(corpus, seed):
    generator = random.Random(seed)
    texts = [mutate(generator.choice(corpus), generator) for _ in range(BATCH)]
    command = (
        [OPT, "-split-input-file", "-flagtree-lower-to-tile-ir"]
        if OPT
        else [sys.executable, "-c", IN_PROCESS]
    )
    result = subprocess.run(
        command, input=SEPARATOR.join(texts), capture_output=True, text=True, errors="replace",
        env=os.environ | SANITIZER_OPTIONS,
    )  # fmt: skip
    assert result.returncode in (0, 1) and "Traceback" not in result.stderr, result.stderr[-4000:]
    assert "error:" in result.stderr
