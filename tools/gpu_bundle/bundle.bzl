"""The rule that packs the bundle.

It is a test rule because it packs a test. Below any other rule, Bazel would
compile that test again in a second configuration, to the same paths, and refuse
`//...` for the conflict. As a test, it checks the size of the archive.
"""

load("//tools/release:archive.bzl", "ARCHIVE_ATTRS", "pack")

_CHECK_SIZE = """#!/bin/sh
bytes=$(wc -c <'{archive}')
echo "The bundle has $bytes bytes, and may have {max_bytes}."
[ "$bytes" -le {max_bytes} ]
"""

def _bundle_test_impl(ctx):
    archive = pack(ctx)
    check = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.write(
        check,
        _CHECK_SIZE.format(archive = archive.short_path, max_bytes = ctx.attr.max_bytes),
        is_executable = True,
    )
    return DefaultInfo(
        executable = check,
        files = depset([archive]),
        runfiles = ctx.runfiles([archive]),
    )

bundle_test = rule(
    implementation = _bundle_test_impl,
    attrs = ARCHIVE_ATTRS | {"max_bytes": attr.int(mandatory = True)},
    test = True,
)
