"""Plain pointer kernels as a fraction of the vendor's speed, under stock Triton and FlagTree.

Writes nvidia-vendor.md to docs/.
"""

import re
import statistics

from common import format_table
from libraries.case import Builder
from sides import BACKENDS, METHOD, Side, list_failures, measure, parse_arguments, publish
from versus_vendor import CASES, ROWS, Row

COLUMNS = [
    *("bf16 kernel", "vendor", "us"),
    *(column for side in BACKENDS for column in (f"{side}, us", "configuration", "fraction")),
]


def format_row(name: str, row: Row, results: dict[Builder, list[Side]]) -> list[str]:
    # Neither side changes the vendor's code, so both time the same thing.
    samples = [side.gpu_us for side in results[row.vendor] if not side.failure]
    vendor = statistics.mean(samples) if samples else None
    cells = [name, row.vendor_name, f"{vendor:.1f}" if vendor else "failed"]
    for index in range(len(BACKENDS)):
        sides = {label: results[builder][index] for label, builder in row.configurations.items()}
        times = [(side.gpu_us, label) for label, side in sides.items() if not side.failure]
        if times:
            best, label = min(times)
            cells += [f"{best:.1f}", label, f"**{vendor / best:.2f}**" if vendor else ""]
        else:
            cells += ["failed", "", ""]
    return cells


def main() -> None:
    arguments = parse_arguments(__doc__)
    rows = {name: row for name, row in ROWS.items() if re.search(arguments.only, name)}
    wanted = {each for row in rows.values() for each in (row.vendor, *row.configurations.values())}
    chosen = {name: builder for name, builder in CASES.items() if builder in wanted}
    machine, results = measure(chosen, calls=False)
    by_builder = {chosen[name]: sides for name, sides in results.items()}
    parts = [
        "# Plain kernels beside NVIDIA's libraries",
        f"{machine}. `nox -s bench -- nvidia_vendor` writes this page.",
        "The kernels are our own, written with pointers and masks. Each side has the best of the "
        "same four or more configurations, given as block sizes, warps and stages. A fraction is "
        "of the vendor's speed; for norms and softmax, of torch's copy of the same bytes.",
        format_table(COLUMNS, [format_row(name, row, by_builder) for name, row in rows.items()]),
        "## Method",
        METHOD,
    ]
    # As in autotuning, a configuration need not fit, so long as it is too large for stock too.
    fitting = {
        name: sides
        for name, sides in results.items()
        if not (sides[0].failure and all(not s.failure or s.failure.lacks_resources for s in sides))
    }
    publish(arguments.out / "nvidia-vendor.md", parts, list_failures(fitting))


if __name__ == "__main__":
    main()
