# The BUILD file of @xgrammar. It is compiled from source because its wheels
# have no library that links without Python's bindings: the archive in older
# ones holds only one compiler's intermediate code.

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "xgrammar",
    srcs = glob(
        [
            "cpp/**/*.cc",
            "cpp/**/*.h",
        ],
        exclude = ["cpp/tvm_ffi/**"],
    ) + ["3rdparty/picojson/picojson.h"],
    hdrs = glob([
        "3rdparty/dlpack/include/**/*.h",
        "include/**/*.h",
    ]),
    copts = [
        "-O1",
        "-w",
        "-Iexternal/xgrammar/3rdparty/picojson",
    ],
    includes = [
        "3rdparty/dlpack/include",
        "include",
    ],
)

# What a release must carry, because the library is linked statically.
# picojson's licence is at the top of its header.
filegroup(
    name = "licenses",
    srcs = [
        "3rdparty/dlpack/LICENSE",
        "3rdparty/picojson/picojson.h",
        "LICENSE",
        "NOTICE",
    ],
)
