"""The version of the programs and the tarball. deploy/chart/Chart.yaml repeats it."""

VERSION = "0.1.0"
