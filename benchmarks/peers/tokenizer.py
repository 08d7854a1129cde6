"""Encoding speed of Tenon and of the tokenizers library, in CPU time on one thread.

Both encode the same paragraphs one by one. The library takes its quickest path, which leaves out
offsets, with its word cache warm. Exits with 1 if it is ever the faster.
"""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path
from pydoc_data.topics import topics

from tokenizers import Tokenizer

from gateway.tokenizer.samples import TOKENIZERS, random_texts

BENCHMARK = Path(__file__).parents[1] / "gateway/tokenizer_benchmark"
NAMES = ("gpt2", "smollm2", "llama2", "mistral", "bert_uncased", "xlm_roberta", "t5")
REPEATS = 3


def library_rate(config: str, lines: list[str]) -> float:
    """Bytes per second, in the best of the repeats."""
    tokenizer = Tokenizer.from_str(config)
    seconds = []
    for _ in range(REPEATS):
        start = time.process_time()
        tokenizer.encode_batch_fast(lines)
        seconds.append(time.process_time() - start)
    return len("\n".join(lines).encode()) / min(seconds)


def tenon_rate(config: str, lines: list[str]) -> float:
    """Bytes per second."""
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "tokenizer.json"), Path(folder, "text")
        files[0].write_text(config, encoding="utf-8")
        files[1].write_text("\n".join(lines), encoding="utf-8")
        flags = "--benchmark_filter=EncodeLines", "--benchmark_format=json"
        report = subprocess.run([BENCHMARK, *flags, *files], capture_output=True, check=True)
    return float(json.loads(report.stdout)["benchmarks"][0]["bytes_per_second"])


def main() -> int:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    texts = {
        "English": textwrap.wrap(" ".join(" ".join(topics.values()).split())[:300_000], 1000),
        "many scripts": textwrap.wrap(" ".join(random_texts(3000, seed=1)), 1000),
    }
    print("| Tokenizer | Text | Tenon, MB/s | tokenizers, MB/s | Ratio |")
    print("| --- | --- | --- | --- | --- |")
    slower = False
    for name in NAMES:
        config = TOKENIZERS[name]()
        for text, lines in texts.items():
            ours, theirs = tenon_rate(config, lines) / 1e6, library_rate(config, lines) / 1e6
            print(f"| {name} | {text} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.1f} |")
            slower |= ours < theirs
    return int(slower)


if __name__ == "__main__":
    sys.exit(main())
