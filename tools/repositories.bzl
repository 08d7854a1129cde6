"""Repositories for what is installed outside the workspace."""

_ABSEIL_PACKAGES = ["absl_" + name for name in [
    "check",
    "flat_hash_map",
    "log",
    "log_globals",
    "log_initialize",
    "random_random",
    "statusor",
    "str_format",
    "synchronization",
    "time",
]]

def _run(ctx, command, **kwargs):
    result = ctx.execute(command, **kwargs)
    if result.return_code != 0:
        fail("{} failed:\n{}".format(command[0], result.stderr))
    return result.stdout.strip()

def _build_environment_impl(ctx):
    prefix = ctx.getenv("TENON_BUILD_ENV")
    if not prefix:
        fail("Run ./bazelw, or bazel through Bazelisk: either sets up the toolchain.")

    def libraries(*packages):
        flags = _run(
            ctx,
            [prefix + "/bin/pkg-config.bin", "--libs-only-l"] + list(packages),
            environment = {"PKG_CONFIG_LIBDIR": prefix + "/lib/pkgconfig"},
        )
        return repr([flag for flag in flags.split(" ") if flag])

    ctx.template("BUILD", ctx.attr._template, executable = False, substitutions = {
        "%{precompiled}": ctx.getenv("TENON_PRECOMPILED"),
        "%{prefix}": prefix,
        "[\"%{abseil}\"]": libraries(*_ABSEIL_PACKAGES),
        "[\"%{grpc}\"]": libraries("grpc++"),
        "[\"%{protobuf}\"]": libraries("protobuf"),
    })
    ctx.file("prefix.bzl", "PREFIX = {}\n".format(repr(prefix)), executable = False)

build_environment = repository_rule(
    doc = "The compiler and libraries of tools/env/build.txt.",
    implementation = _build_environment_impl,
    attrs = {"_template": attr.label(default = "//tools:deps.BUILD")},
)

def _find_cuda(ctx):
    """Returns the root of a CUDA 13 toolkit, or "" to build without one."""
    if ctx.getenv("TENON_CUDA") == "0":
        return ""
    home = ctx.getenv("CUDA_HOME")
    nvcc = ctx.path(home + "/bin/nvcc") if home else ctx.which("nvcc")
    if not nvcc or not nvcc.exists:
        return ""
    if "release 13." not in _run(ctx, [nvcc, "--version"]):
        # buildifier: disable=print
        print("Building without CUDA: {} is not from CUDA 13.".format(nvcc))
        return ""
    return str(nvcc.realpath.dirname.dirname)

def _has_card(ctx):
    """Returns whether tests should use a GPU in place of the emulator."""
    nvidia_smi = ctx.which("nvidia-smi")
    if ctx.getenv("TENON_CUDA") == "emulator" or not nvidia_smi:
        return False
    cards = ctx.execute([nvidia_smi, "--query-gpu=compute_cap,driver_version", "--format=csv,noheader"])
    majors = [field.strip().partition(".")[0] for field in cards.stdout.partition("\n")[0].split(",")]
    if len(majors) != 2 or not all([major.isdigit() for major in majors]):
        return False

    # The back end needs sm_80, and CUDA 13 needs driver 580.
    return int(majors[0]) >= 8 and int(majors[1]) >= 580

def _cuda_toolkit_impl(ctx):
    home = _find_cuda(ctx)
    if home:
        ctx.symlink(home + "/include", "include")
    ctx.template("BUILD", ctx.attr._template, executable = False, substitutions = {"%{home}": home})
    ctx.file(
        "home.bzl",
        "CUDA_HOME = {}\nHAS_CARD = {}\n".format(repr(home), _has_card(ctx)),
        executable = False,
    )

cuda_toolkit = repository_rule(
    doc = "The system's CUDA toolkit, from CUDA_HOME or the nvcc on PATH.",
    implementation = _cuda_toolkit_impl,
    attrs = {"_template": attr.label(default = "//tools:cuda.BUILD")},
    # So that each new Bazel server looks for a card again.
    local = True,
)

def _ensure_environment(ctx):
    """Returns the prefix of the environment that the rule's `spec` lists."""
    ctx.watch(ctx.attr.spec)
    name = ctx.path(ctx.attr.spec).basename.removesuffix(".txt")
    return _run(ctx, [ctx.path(ctx.attr._ensure), name], timeout = 3600, quiet = False)

def _program_environment_impl(ctx):
    prefix = _ensure_environment(ctx)
    for program in ctx.attr.programs:
        ctx.file(program, "#!/bin/sh\nexec '{}/bin/{}' \"$@\"\n".format(prefix, program))
    ctx.file("BUILD", "exports_files({})\n".format(ctx.attr.programs), executable = False)

program_environment = repository_rule(
    doc = "Programs of a package list in tools/env, created when a target needs it.",
    implementation = _program_environment_impl,
    attrs = {
        "programs": attr.string_list(default = ["python"]),
        "spec": attr.label(default = "//tools:env/python.txt"),
        "_ensure": attr.label(default = "//tools:env/ensure"),
    },
    local = True,
)

def _xgrammar_library_impl(ctx):
    (archive,) = ctx.path(_ensure_environment(ctx) + "/sources").readdir()
    ctx.extract(archive, stripPrefix = archive.basename.removesuffix(".tar.gz"))
    ctx.template("BUILD", ctx.attr._template, executable = False)

xgrammar_library = repository_rule(
    doc = "XGrammar's C++ core, out of the source package that tools/env/grammar.txt pins.",
    implementation = _xgrammar_library_impl,
    attrs = {
        "spec": attr.label(default = "//tools:env/grammar.txt"),
        "_ensure": attr.label(default = "//tools:env/ensure"),
        "_template": attr.label(default = "//tools:xgrammar.BUILD"),
    },
)

def _libfuzzer_library_impl(ctx):
    (version,) = ctx.path(_ensure_environment(ctx) + "/lib/clang").readdir()
    ctx.symlink(version.get_child("lib", "linux", "libclang_rt.fuzzer-x86_64.a"), "libfuzzer.a")
    ctx.file("BUILD", executable = False, content = """
cc_import(name = "libfuzzer", static_library = "libfuzzer.a", visibility = ["//visibility:public"])
""")

libfuzzer_library = repository_rule(
    doc = "libFuzzer, out of the environment of tools/env/fuzz.txt.",
    implementation = _libfuzzer_library_impl,
    attrs = {
        "spec": attr.label(default = "//tools:env/fuzz.txt"),
        "_ensure": attr.label(default = "//tools:env/ensure"),
    },
)

def _flashinfer_headers_impl(ctx):
    # Reading this file makes Bazel fetch again when a toolkit appears.
    if not ctx.read(ctx.attr._cuda).startswith('CUDA_HOME = ""'):
        (wheel,) = ctx.path(_ensure_environment(ctx) + "/sources").readdir()
        ctx.symlink(wheel, "wheel.zip")
        ctx.extract("wheel.zip", "wheel")
        data = "wheel/flashinfer/data/"
        licenses = "wheel/" + wheel.basename.replace("-py3-none-any.whl", ".dist-info/licenses/")
        _run(ctx, ["mv", data + "cccl", data + "cutlass", data + "include", licenses + "LICENSE", licenses + "NOTICE", "."])
        ctx.delete("wheel")

        # The wheel has these two notices only in its headers.
        for name, header in {
            "CUTLASS": "cutlass/include/cutlass/version.h",
            "FlashAttention": "include/flashinfer/attention/hopper/prefill_sm90.cuh",
        }.items():
            ctx.file("LICENSE." + name, ctx.read(header, watch = "no").partition("*/")[0] + "*/\n", executable = False)
    ctx.template("BUILD", ctx.attr._template, executable = False)

flashinfer_headers = repository_rule(
    doc = "FlashInfer, CUTLASS and CCCL, out of the wheel that tools/env/flashinfer.txt pins.",
    implementation = _flashinfer_headers_impl,
    attrs = {
        "spec": attr.label(default = "//tools:env/flashinfer.txt"),
        "_cuda": attr.label(default = "@cuda//:home.bzl"),
        "_ensure": attr.label(default = "//tools:env/ensure"),
        "_template": attr.label(default = "//tools:flashinfer.BUILD"),
    },
)
