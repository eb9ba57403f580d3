"""The `flagtree` command."""

from __future__ import annotations

import argparse
import dataclasses
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from flagtree import BackendError, BundleError, _doctor


def _run_doctor(arguments: argparse.Namespace) -> int:
    report = _doctor.examine()
    print(
        json.dumps(dataclasses.asdict(report), indent=2)
        if arguments.json
        else _doctor.render(report)
    )
    return 0 if report.backend else 1


def _run_as(arguments: argparse.Namespace) -> int:
    from flagtree._run.command import run

    run(arguments.command, arguments.chip, arguments.autotune)


def _emulate(arguments: argparse.Namespace) -> None:
    from flagtree._run.command import emulate

    if arguments.chip is not None:
        emulate(arguments.chip, getattr(arguments, "autotune", False))


def _run_check(arguments: argparse.Namespace) -> int:
    from flagtree._check.command import check

    if not (arguments.target or arguments.chip):
        raise BackendError("check needs --target or --as")
    _emulate(arguments)
    return check(arguments.command, arguments.target or [arguments.chip], arguments.json)


def _run_explain(arguments: argparse.Namespace) -> int:
    from flagtree._explain.command import explain

    _emulate(arguments)
    return explain(arguments.command, arguments.target, arguments.json)


def _run_sanitize(arguments: argparse.Namespace) -> int:
    from flagtree._sanitize.command import sanitize

    _emulate(arguments)
    return sanitize(arguments.command, arguments.nan, arguments.autotune, arguments.json)


def _run_record(arguments: argparse.Namespace) -> int:
    from flagtree._bundle.command import record

    _emulate(arguments)
    return record(arguments.folder, arguments.command, arguments.target)


def _run_show(arguments: argparse.Namespace) -> int:
    from flagtree._bundle.command import show

    return show(arguments.folder, arguments.json)


def _run_export(arguments: argparse.Namespace) -> int:
    from flagtree._bundle.export import export

    return export(arguments.folder, arguments.output, arguments.name, arguments.target)


def _run_selftest(arguments: argparse.Namespace) -> int:
    from flagtree._selftest.command import selftest

    return selftest(arguments.output, arguments.timeout, arguments.selection)


def _run_new(arguments: argparse.Namespace) -> int:
    from flagtree._new import write_plugin

    print(f"Wrote {write_plugin(arguments.name)}. Its README.md says how to build it.")
    return 0


def _add_tool_arguments(tool: argparse.ArgumentParser, has_targets: bool = True) -> None:
    tool.add_argument("--as", dest="chip", metavar="T", help="emulate this chip, as `run` does")
    if has_targets:
        examples = "such as ascend:910B2,nvidia:sm90,rpu"
        tool.add_argument("--target", action="append", metavar="T[,T]", help=examples)
    tool.add_argument("--json", action="store_true", help="print the report as JSON")
    tool.add_argument("command", nargs="+", metavar="COMMAND")


def _add_bundle_commands(bundle: argparse.ArgumentParser) -> None:
    commands = bundle.add_subparsers(title="commands", required=True, metavar="COMMAND")
    record = commands.add_parser(
        "record",
        help="run a command, and store the kernels that it launches",
        usage="%(prog)s DIR [--target T[,T]] [--as T] -- COMMAND",
        epilog="The exit status is 1 if the command fails, a kernel fails, or no kernel is seen.",
    )
    show = commands.add_parser(
        "show", help="list and verify the content", epilog="The exit status is 1 if it is damaged."
    )
    export = commands.add_parser("export", help="write a C header and a library")
    for command, run in (record, _run_record), (show, _run_show), (export, _run_export):
        command.add_argument("folder", metavar="DIR", help="the bundle")
        command.set_defaults(run=run)
    record.add_argument("--as", dest="chip", metavar="T", help="emulate this chip, as `run` does")
    record.add_argument("--target", action="append", metavar="T[,T]", help="store for these chips")
    record.add_argument("command", nargs="+", metavar="COMMAND")
    show.add_argument("--json", action="store_true", help="print the list as JSON")
    export.add_argument("output", type=Path, metavar="OUT", help="the folder to write to")
    export.add_argument("--name", default="kernels", help="of the files; default: %(default)s")
    export.add_argument("--target", metavar="T", help="the chip, if the bundle has several")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="flagtree", description="Triton backends as plugins.")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    doctor = commands.add_parser(
        "doctor",
        help="show what is installed, which backend is chosen and what is missing",
        epilog="The exit status is 1 if FlagTree is on and has no backend to choose.",
    )
    doctor.add_argument("--json", action="store_true", help="print the report as JSON")
    doctor.set_defaults(run=_run_doctor)

    check = commands.add_parser(
        "check",
        help="run a command, and compile each kernel that it launches for other chips",
        usage="%(prog)s [--target T[,T]] [--as T] [--json] -- COMMAND",
        epilog="The exit status is 1 if the command fails, a kernel fails, or no kernel is seen.",
    )
    _add_tool_arguments(check)
    check.set_defaults(run=_run_check)

    explain = commands.add_parser(
        "explain",
        help="run a command, and show what the compiler did with each line of its kernels",
        usage="%(prog)s [--target T[,T]] [--as T] [--json] -- COMMAND",
        epilog="Without --target, the kernels are those that ran. "
        "The exit status is 1 if the command fails, or no kernel is seen.",
    )
    _add_tool_arguments(explain)
    explain.set_defaults(run=_run_explain)

    run = commands.add_parser(
        "run",
        help="run a command that sees a chip which is not here",
        usage="%(prog)s --as T [--autotune] -- COMMAND",
        epilog="The exit status is the command's.",
    )
    run.add_argument("--as", dest="chip", required=True, metavar="T", help="such as ascend:910B2")
    run.add_argument("--autotune", action="store_true", help="run all of an autotuner's choices")
    run.add_argument("command", nargs="+", metavar="COMMAND")
    run.set_defaults(run=_run_as)

    sanitize = commands.add_parser(
        "sanitize",
        help="run a command, and report its kernels' races and accesses out of bounds",
        usage="%(prog)s [--as T] [--nan] [--autotune] [--json] -- COMMAND",
        epilog="The exit status is 1 on an error, if the command fails, or if no kernel is seen.",
    )
    sanitize.add_argument("--nan", action="store_true", help="find where NaNs and infinities arise")
    sanitize.add_argument("--autotune", action="store_true", help="as for `run`")
    _add_tool_arguments(sanitize, has_targets=False)
    sanitize.set_defaults(run=_run_sanitize)

    summary = "store compiled kernels, to run them with no compilation and no autotuning"
    _add_bundle_commands(commands.add_parser("bundle", help=summary))

    selftest = commands.add_parser(
        "selftest",
        help="run the conformance suite and a short benchmark here, and write one report",
        epilog="The exit status is 1 if a case fails, crashes or hangs, or the run ends early.",
    )
    selftest.add_argument(
        "--output", type=Path, default="flagtree-selftest.md", help="default: %(default)s"
    )
    selftest.add_argument(
        "--timeout", type=float, default=900, help="seconds for each case; default: %(default)s"
    )
    selftest.add_argument("-k", dest="selection", default="", help="select cases, as pytest does")
    selftest.set_defaults(run=_run_selftest)

    new = commands.add_parser("new", help="write a working plugin to start from")
    new.add_argument("name", metavar="NAME", help="of the backend; the folder is flagtree-NAME")
    new.set_defaults(run=_run_new)

    arguments = parser.parse_args(argv)
    try:
        return int(arguments.run(arguments))
    except (BackendError, BundleError, OSError) as error:
        print(f"flagtree: {error}", file=sys.stderr)
        return 2
