"""CUDA sources, compiled by the toolkit's nvcc."""

load("@cuda//:home.bzl", "CUDA_HOME")
load("@deps//:prefix.bzl", "PREFIX")

_NVCC_FLAGS = [
    "--compiler-bindir={}/bin/x86_64-conda-linux-gnu-g++".format(PREFIX),
    "--compiler-options=-fPIC,-Wall,-Wextra,-Wno-missing-field-initializers",
    "--std=c++20",
    "--optimize=2",
    "--Werror=all-warnings",
    # Lets kernels call constexpr functions such as std::min.
    "--expt-relaxed-constexpr",
    "--include-path=.",
    # The machine code is then less than half as large as gzip would leave it.
    "--compress-mode=size",
]

_FOR_EVERY_CARD = [
    # Lets compute-sanitizer and the profilers name a line. It costs no speed.
    "--generate-line-info",
    # sm_80 code also runs on sm_86 and sm_89. Later cards compile the PTX.
    "--generate-code=arch=compute_80,code=sm_80",
    "--generate-code=arch=compute_90,code=[sm_90,compute_90]",
]

# wgmma exists on compute capability 9.0 alone. Only the emulator reads the PTX. The rest is as FlashInfer builds
# itself: an assertion would keep ptxas from overlapping the wgmma instructions.
_FOR_HOPPER = [
    "--generate-code=arch=compute_90a,code=[sm_90a,compute_90a]",
    "--use_fast_math",
    "-DNDEBUG",
    # CUTLASS marks a defaulted function as __device__.
    "--diag-suppress=20012",
]

def _flashinfer_folders(ctx):
    folders = depset(transitive = [dep[CcInfo].compilation_context.system_includes for dep in ctx.attr.deps])
    return [folder for folder in folders.to_list() if folder.startswith("external/flashinfer/")]

def _cuda_object_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".pic.o")
    arguments = ctx.actions.args().add_all(_NVCC_FLAGS)
    arguments.add_all(_FOR_HOPPER if ctx.attr.for_hopper else _FOR_EVERY_CARD)
    arguments.add_all(ctx.attr.defines, format_each = "-D%s")
    arguments.add_all(_flashinfer_folders(ctx), format_each = "--system-include=%s")
    if ctx.var["COMPILATION_MODE"] == "opt":
        arguments.add("-DNDEBUG")
    arguments.add("--compile", ctx.file.src).add("--output-file", output)
    ctx.actions.run(
        executable = CUDA_HOME + "/bin/nvcc",
        arguments = [arguments],
        inputs = depset(
            [ctx.file.src] + ctx.files.hdrs,
            transitive = [dep[CcInfo].compilation_context.headers for dep in ctx.attr.deps],
        ),
        outputs = [output],
        env = {"PATH": "/usr/bin:/bin"},
        mnemonic = "CudaCompile",
        progress_message = "Compiling " + ctx.file.src.short_path,
    )
    return DefaultInfo(files = depset([output]))

cuda_object = rule(
    doc = "One .cu file, compiled. Without a toolkit, Bazel skips it and its users.",
    implementation = _cuda_object_impl,
    attrs = {
        "defines": attr.string_list(),
        "deps": attr.label_list(providers = [CcInfo]),
        "for_hopper": attr.bool(),
        "hdrs": attr.label_list(allow_files = True),
        "src": attr.label(allow_single_file = [".cu"], mandatory = True),
    },
)

def if_cuda(values):
    """Returns the list `values` if there is a toolkit, and otherwise an empty list."""
    return values if CUDA_HOME else []
