# Turns benchmark results into a page. //benchmarks has the two commands.

load("//tools:python.bzl", "pytest_test")

package(default_visibility = ["//visibility:private"])

exports_files(
    [
        "dashboard.py",
        "run_all.py",
    ],
    visibility = ["//benchmarks:__pkg__"],
)

filegroup(
    name = "results",
    srcs = ["results.py"],
    visibility = [
        "//benchmarks/bench:__pkg__",
        "//benchmarks/peers:__pkg__",
    ],
)

filegroup(
    name = "modules",
    srcs = [
        "charts.py",
        "dashboard.py",
        "history.py",
        "page.html",
        "page.py",
        "rivals.py",
        "units.py",
        ":results",
    ],
    visibility = [
        "//benchmarks:__pkg__",
        "//benchmarks/peers:__pkg__",
    ],
)

pytest_test(
    name = "dashboard_test",
    data = [
        "run_all.py",
        ":modules",
    ],
    python = "@benchmarks_python//:python",
)
