"""Runs clang-tidy on the given sources, in parallel. Called by tools/lint.

A source is skipped if it has passed before with the same preprocessed text,
command and checks.
"""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import compile_commands

PASSED = Path.home() / ".cache/tenon/clang-tidy"


def fingerprint(arguments: list[str]) -> str:
    # Comments stay, since NOLINT is one.
    command = [*arguments[: arguments.index("-o")], "-E", "-P", "-C", "-MF", os.devnull]
    digest = hashlib.sha256(" ".join(arguments).encode())
    digest.update(subprocess.run(["clang", *command[1:]], capture_output=True).stdout)
    for settings in (".clang-tidy", "tools/env/lint.txt"):
        digest.update(Path(settings).read_bytes())
    return digest.hexdigest()


def passes(source: str, arguments: list[str]) -> bool:
    stamp = PASSED / fingerprint(arguments)
    if stamp.exists():
        return True
    result = subprocess.run(["clang-tidy", "--quiet", source], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main(sources: list[str]) -> int:
    compile_commands.main()
    entries = json.loads(Path("compile_commands.json").read_text())
    commands = {entry["file"]: entry["arguments"] for entry in entries}
    for source in sorted(set(sources) - commands.keys()):
        print(f"clang-tidy: skipped {source}, which this machine does not build")
    built = [source for source in sources if source in commands]
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: passes(source, commands[source]), built))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
