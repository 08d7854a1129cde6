#!/usr/bin/env python3
"""Runs benchmarks/peers/gpu.py from the unpacked bundle."""

import sys

from benchmarks.peers import gpu

if __name__ == "__main__":
    sys.exit(gpu.main(sys.argv[1:]))
