"""Runs the fuzzer on each reader, as many at once as there are cores."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CASES = Path(__file__).parents[1] / "fuzz/cases"


def fuzz(program: Path, work: Path, reader: str, seconds: int) -> bool:
    findings, log = work / "findings", work / f"{reader}.log"
    findings.mkdir(exist_ok=True)
    options = [f"-max_total_time={seconds}", "-timeout=20", "-max_len=16384", "-malloc_limit_mb=512"]
    folders = [f"-artifact_prefix={findings}/{reader}-", str(work / "corpus" / reader), str(CASES / reader)]
    # Each input is written to a file, so a disk would set the pace.
    memory = Path("/dev/shm")
    with (
        tempfile.TemporaryDirectory(dir=memory if memory.is_dir() else None) as scratch,
        log.open("w") as output,
    ):
        variables = {**os.environ, "FUZZ_READER": reader, "FUZZ_FOLDER": scratch, "OMP_NUM_THREADS": "1"}
        status = subprocess.run([program, *options, *folders], env=variables, stdout=output, stderr=output)
    text = log.read_text(errors="replace")
    if status.returncode == 0:
        # These are from libonnx, in a process that was meant to take the blow.
        for stray in findings.glob(f"{reader}-*"):
            stray.unlink()
        runs, edges = re.findall(r"#(\d+)\s+DONE\s+cov: (\d+)", text)[-1]
        print(f"{reader:12} clean after {int(runs):,} inputs, which reached {int(edges):,} edges", flush=True)
    else:
        print(f"{reader:12} FAILED; see {log}", *re.findall(r"SUMMARY.*", text), sep="\n  ", flush=True)
    return status.returncode == 0


def main() -> int:
    known = sorted(path.name for path in CASES.iterdir())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="tensoryard_fuzz")
    parser.add_argument("work", type=Path, help="holds the corpus, and gets logs and findings")
    parser.add_argument("--seconds", type=int, required=True, help="for each reader")
    parser.add_argument("readers", nargs="*", default=known, help=", ".join(known))
    args = parser.parse_intermixed_args()
    if unknown := set(args.readers) - set(known):
        parser.error(f"there is no reader named {min(unknown)}; there are {', '.join(known)}")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda name: fuzz(args.program, args.work, name, args.seconds), args.readers))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
