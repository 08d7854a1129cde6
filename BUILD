load("//tools/release:archive.bzl", "relocatable_archive")
load("//tools/release:version.bzl", "VERSION")
load("//tools/release:wheel.bzl", "wheel")

exports_files(
    ["pyproject.toml"],
    visibility = ["//:__subpackages__"],
)

alias(
    name = "tenon",
    actual = "//cli:tenon",
    visibility = ["//visibility:public"],
)

RELEASE = "tenon-{}-linux-x86_64".format(VERSION)

relocatable_archive(
    name = "release",
    archive = RELEASE + ".tar.gz",
    contents = {
        "//cli:tenon": "bin/tenon",
        "//gateway:server": "bin/tenon-gateway",
        "//kernels:server": "bin/tenon-kernels",
        "//kernels/cuda:plugin": "lib/tenon/",
        "//planner:server": "bin/tenon-planner",
        "//scheduler:server": "bin/tenon-scheduler",
        "//tools/release:cuda_notice": "share/doc/tenon/licenses/cuda/",
        "@flashinfer//:licenses": "share/doc/tenon/licenses/flashinfer/",
        "@xgrammar//:licenses": "share/doc/tenon/licenses/xgrammar/",
    },
    folder = RELEASE,
    visibility = ["//visibility:public"],
)

wheel(
    name = "wheel",
    release = ":release",
    visibility = ["//visibility:public"],
)

sh_binary(
    name = "install",
    srcs = ["//tools/release:install.sh"],
    args = ["$(rootpath :release)"],
    data = [":release"],
    visibility = ["//visibility:public"],
)
