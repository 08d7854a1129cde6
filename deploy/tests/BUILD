# Tests of deploy/ against the real programs. They are manual, so that `//...`
# does not install those.

load("//tools:python.bzl", "pytest_test")

package(default_visibility = ["//visibility:private"])

test_suite(
    name = "tests",
    tags = ["manual"],
    tests = [
        ":chart_test",
        ":monitoring_test",
        ":proxy_test",
    ],
)

filegroup(
    name = "programs",
    srcs = [
        "programs.py",
        "//cli:tenon",
        "//deploy:files",
        "//tests/support:checkpoints",
        "//tests/support:server",
        "@deploy//:helm",
    ],
    tags = ["manual"],
)

pytest_test(
    name = "chart_test",
    size = "medium",
    data = [
        ":programs",
        "@deploy//:etcd",
        "@deploy//:kube-apiserver",
    ],
    tags = ["manual"],
)

pytest_test(
    name = "monitoring_test",
    size = "medium",
    data = [
        "alert_cases.yaml",
        ":programs",
        "@deploy//:prometheus",
    ],
    tags = ["manual"],
)

pytest_test(
    name = "proxy_test",
    size = "medium",
    data = [
        ":programs",
        "@deploy//:nginx",
    ],
    tags = ["manual"],
)
