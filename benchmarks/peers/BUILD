# Tenon beside other servers and beside the hardware's ceilings.

load("//tools:python.bzl", "python_binary")

package(default_visibility = ["//visibility:private"])

python_binary(
    name = "cpu",
    data = [
        "//benchmarks/kernels:ceilings_benchmark",
        "//cli:tenon",
        "//tests/support:checkpoints",
        "//tests/support:server",
    ],
    main = "cpu.py",
)

python_binary(
    name = "tokenizer",
    data = [
        "//benchmarks/gateway:tokenizer_benchmark",
        "//gateway/tokenizer:samples",
    ],
    main = "tokenizer.py",
)
