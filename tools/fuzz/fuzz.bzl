"""Coverage-guided fuzzers, which //tools/fuzz runs."""

def fuzzer(name, deps):
    """A program from `name`.cc, which defines the function of fuzzer.h.

    Ordinary builds compile the source, and leave libFuzzer uninstalled.

    Args:
      name: The target's name, and the stem of its source file.
      deps: The code under test.
    """
    native.cc_library(
        name = name + "_source",
        testonly = True,
        srcs = [name + ".cc"],
        deps = deps + ["//tools/fuzz:fuzzer"],
        alwayslink = True,
    )
    native.cc_binary(
        name = name,
        testonly = True,
        # The sanitizer's library looks up libFuzzer's hooks for memcmp.
        linkopts = ["-rdynamic"],
        tags = ["manual"],
        visibility = ["//tools/fuzz:__pkg__"],
        deps = [
            name + "_source",
            "@libfuzzer",
        ],
    )
