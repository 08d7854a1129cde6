"""Runs clang-tidy on the given sources, in parallel. Called by tools/lint.

A source is skipped if it has passed before with the same preprocessed text,
command and checks. With TENON_TIDY_LIMIT=N, only the N most recently changed of
the others are checked.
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
    options = [word for word in arguments[1 : arguments.index("-o")] if word != "-c"]
    # Comments stay, since NOLINT is one.
    preprocessing = ["clang", *options, "-E", "-P", "-C", "-w", "-MF", os.devnull]
    digest = hashlib.sha256(" ".join(arguments).encode())
    digest.update(subprocess.check_output(preprocessing))
    for settings in (".clang-tidy", "tools/env/lint.txt"):
        digest.update(Path(settings).read_bytes())
    return digest.hexdigest()


def passes(source: str, stamp: Path) -> bool:
    result = subprocess.run(["clang-tidy", "--quiet", source], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def newest_first(sources: list[str]) -> list[str]:
    """A change to a header counts for the source of the same name."""
    history = compile_commands.output_of("git", "log", "--format=", "--name-only").splitlines()
    ages = {Path(path).with_suffix(""): age for age, path in reversed(list(enumerate(history)))}
    return sorted(sources, key=lambda source: ages.get(Path(source).with_suffix(""), -1))


def main(sources: list[str]) -> int:
    compile_commands.main()
    entries = json.loads(Path("compile_commands.json").read_text())
    commands = {entry["file"]: entry["arguments"] for entry in entries}
    for source in sorted(set(sources) - commands.keys()):
        print(f"clang-tidy: skipped {source}, which this machine does not build")
    built = newest_first([source for source in sources if source in commands])
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        stamps = dict(pool.map(lambda s: (s, PASSED / fingerprint(commands[s])), built))
        changed = [source for source in built if not stamps[source].exists()]
        chosen = changed[: int(os.environ.get("TENON_TIDY_LIMIT", len(changed)))]
        print(
            f"clang-tidy: checking {len(chosen)} of {len(changed)} sources not yet passed",
            flush=True,
        )
        results = list(pool.map(lambda source: passes(source, stamps[source]), chosen))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
