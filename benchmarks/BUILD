# The commands that show results. docs/benchmarking.md explains both.

load("//tools:python.bzl", "python_binary")

package(default_visibility = ["//visibility:private"])

alias(
    name = "dashboard",
    actual = ":draw_dashboard",
)

# Not named "dashboard", because its launcher would clash with that folder's outputs.
python_binary(
    name = "draw_dashboard",
    data = ["//benchmarks/dashboard:modules"],
    main = "//benchmarks/dashboard:dashboard.py",
    python = "@benchmarks_python//:python",
)

python_binary(
    name = "run_all",
    data = ["//benchmarks/dashboard:modules"],
    main = "//benchmarks/dashboard:run_all.py",
    python = "@benchmarks_python//:python",
)
