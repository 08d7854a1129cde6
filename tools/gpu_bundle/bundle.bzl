"""The rule that packs the bundle.

It is a test rule because it packs a test. Below any other rule, Bazel would
compile that test again in a second configuration, to the same paths, and refuse
`//...` for the conflict. As a test, it checks the size of the archive.
"""

load("@deps//:prefix.bzl", "PREFIX")

_CHECK_SIZE = """#!/bin/sh
bytes=$(wc -c <'{archive}')
echo "The bundle has $bytes bytes, and may have {max_bytes}."
[ "$bytes" -le {max_bytes} ]
"""

def _bundle_test_impl(ctx):
    archive = ctx.outputs.archive
    places = {
        target.files.to_list()[0]: place
        for target, place in ctx.attr.contents.items()
    }
    ctx.actions.run(
        executable = ctx.file._pack,
        arguments = [PREFIX, archive.path] +
                    ["{}={}".format(file.path, place) for file, place in places.items()],
        inputs = places.keys(),
        outputs = [archive],
        mnemonic = "PackBundle",
        use_default_shell_env = True,
    )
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
    attrs = {
        "archive": attr.output(mandatory = True),
        "contents": attr.label_keyed_string_dict(
            allow_files = True,
            doc = "Each file, and its place in the bundle.",
        ),
        "max_bytes": attr.int(mandatory = True),
        "_pack": attr.label(allow_single_file = True, default = ":pack.sh"),
    },
    test = True,
)
