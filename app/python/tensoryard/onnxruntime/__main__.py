"""Runs a Python program with Tensoryard in ONNX Runtime's place."""

import argparse
import runpy
import sys
from pathlib import Path

from tensoryard.onnxruntime import install, record


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tensoryard.onnxruntime", description=__doc__)
    parser.add_argument("--record", metavar="DIR", help="keeps each session's inputs and timings there")
    parser.add_argument("-m", dest="is_module", action="store_true", help="PROGRAM is a module's name")
    parser.add_argument("program", metavar="PROGRAM")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, metavar="ARGS")
    args = parser.parse_args()
    if not args.is_module and not Path(args.program).exists():
        parser.error(f"{args.program}: there is no such file")

    install()
    record(args.record)
    sys.argv = [args.program, *args.arguments]
    if args.is_module:
        runpy.run_module(args.program, run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = str(Path(args.program).resolve().parent)
        runpy.run_path(args.program, run_name="__main__")


if __name__ == "__main__":
    main()
