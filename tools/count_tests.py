#!/usr/bin/env python3
"""Counts the cases of the last `bazel test`, and says why any were skipped.

Bazel reports a target as passed even if its cases were skipped.
"""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

LOGS = Path(__file__).resolve().parent.parent / "bazel-testlogs"


def main() -> int:
    passed = failed = 0
    skipped: Counter[str] = Counter()
    for report in sorted(LOGS.rglob("test.xml")):
        for case in ElementTree.parse(report).iter("testcase"):
            if (skip := case.find("skipped")) is not None:
                reason = skip.get("message", "").strip().rpartition("\n")[2]
                skipped[f"{report.parent.relative_to(LOGS)}: {reason}"] += 1
            elif case.find("failure") is None and case.find("error") is None:
                passed += 1
            else:
                failed += 1
    for reason, count in skipped.items():
        print(f"skipped {count} in {reason}")
    print(f"{passed} passed, {failed} failed, {skipped.total()} skipped")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
