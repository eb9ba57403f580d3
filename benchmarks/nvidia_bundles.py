"""What a bundle saves on a GPU: a step of vLLM's paged attention and sampler.

The step is recorded with 64 sequences. It is then served from a moved, read-only copy with
FLAGTREE_ON_MISS=error, at 20 other batch sizes, and compared with torch. Each figure is the median
of five new processes, and leaves out imports and the making of the inputs.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from bundling import Program
from common import print_table, time_in_turns

_VOCABULARY = 32_000


def _time_step(sequences: int) -> list[float]:
    """The first step until it has ended, and the host's time for a later one."""
    import torch

    from libraries import vllm

    with torch.device("cuda"):
        # A chunk of one prompt, beside the other sequences' next tokens.
        new = [2 * sequences + 16] + [1] * (sequences - 1)
        cases = [vllm.paged_attention(new, [each + 3 * sequences for each in new])]
        samplers = vllm.min_p, vllm.gumbel, vllm.token_logprobs
        cases += [make(int, sequences, _VOCABULARY) for make in samplers]

    def step() -> None:
        for case in cases:
            case.run()

    # torch loads the code of a kernel when it is first used, and the sampler calls these too.
    values = torch.rand(sequences, 32, device="cuda")
    values.gather(1, values.argmax(1, keepdim=True)).long().gather(1, values[:, :1].long())
    torch.cuda.synchronize()
    start = time.perf_counter()
    step()
    torch.cuda.synchronize()
    first = time.perf_counter() - start
    for case in cases:
        case.check()
    return [first, *time_in_turns([step], 9, 20, torch.cuda.synchronize)]


def main(folder: Path) -> None:
    sides = Program(__file__, "nvidia", processes_at_once=5).compare_first_steps(folder)
    rows = [
        [name, f"{first * 1e3:.0f}", f"{later * 1e6:.0f}"] for name, (first, later) in sides.items()
    ]
    print_table(["vLLM's step, from", "first, ms", "later steps on the host, us"], rows)


if __name__ == "__main__":
    if sys.argv[1:]:
        first, *_ = [_time_step(int(each)) for each in sys.argv[1:]]
        print(json.dumps(first))
    else:
        with tempfile.TemporaryDirectory() as temporary:
            main(Path(temporary))
