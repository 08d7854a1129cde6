"""One library for each folder, compiled as one translation unit."""

load(":cuda.bzl", "cuda_object")

# The instruction sets that are not worth a copy of each kernel.
_SKIPPED_VECTOR_TARGETS = "HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2"

def unity_source(name, srcs, testonly = False):
    """Joins C++ sources into one, and returns its name.

    Most of a source's compile time goes to the library templates that it instantiates, and its neighbours
    instantiate the same. Joined, they compile several times as fast. In exchange they share their unnamed
    namespaces. Messages still name the original files.

    Args:
      name: Starts the names of the target and of its file.
      srcs: The sources.
      testonly: Whether only tests use the result.
    """
    native.genrule(
        name = name + "_unity",
        testonly = testonly,
        srcs = srcs,
        outs = [name + ".unity.cc"],
        cmd = """for f in $(SRCS); do echo "#line 1 \\"$$f\\""; cat "$$f"; done >$@""",
    )
    return name + ".unity.cc"

def folder_library(name, deps, exclude = [], vector_srcs = [], hopper_srcs = [], tiled_srcs = [], copts = [], local_defines = [], testonly = False, **kwargs):
    """A cc_library of the folder's headers and its C++ and CUDA sources, but for tests and fuzzers.

    Args:
      name: The folder's name.
      deps: cc_library targets.
      exclude: The files that belong to other targets.
      vector_srcs: The sources that Highway compiles once for each instruction set, by including them again.
      hopper_srcs: The CUDA sources that instantiate FlashInfer's kernels, for compute capability 9.0 alone.
      tiled_srcs: The CUDA sources that use ForTile. The target NAME_all_tiles has their objects for the sweep.
      copts: As in cc_library.
      local_defines: As in cc_library.
      testonly: As in cc_library.
      **kwargs: Further attributes of the cc_library.
    """
    hdrs = native.glob(["*.cuh", "*.h"], exclude, allow_empty = True)
    srcs = native.glob(["*.cc"], ["*_fuzzer.cc", "*_test.cc"] + exclude + vector_srcs, allow_empty = True)
    if len(srcs) > 1:
        srcs = [unity_source(name, srcs, testonly)]
    all_tiles = []
    for kernel in native.glob(["*.cu"], exclude, allow_empty = True):
        attributes = {"deps": deps, "hdrs": hdrs, "src": kernel}
        if kernel in hopper_srcs:
            attributes.update(deps = deps + ["@flashinfer"], for_hopper = True)
        srcs.append(kernel.replace(".", "_"))
        cuda_object(name = srcs[-1], **attributes)
        if kernel in tiled_srcs:
            all_tiles.append(srcs[-1] + "_all_tiles")
            cuda_object(name = all_tiles[-1], defines = ["TENON_ALL_TILES"], tags = ["manual"], **attributes)
    if all_tiles:
        native.filegroup(
            name = name + "_all_tiles",
            srcs = all_tiles,
            tags = ["manual"],
            visibility = ["//kernels/cuda/tuning:__pkg__"],
        )
    if vector_srcs:
        local_defines = local_defines + ["'HWY_DISABLED_TARGETS=({})'".format(_SKIPPED_VECTOR_TARGETS)]
    native.cc_library(
        name = name,
        testonly = testonly,
        srcs = srcs + vector_srcs,
        hdrs = hdrs,
        # After a #line, GCC takes a source for a header, where unnamed namespaces are a mistake.
        copts = copts + ["-Wno-subobject-linkage"],
        linkstatic = True,
        local_defines = local_defines,
        textual_hdrs = vector_srcs,
        deps = deps,
        **kwargs
    )
