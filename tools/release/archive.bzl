"""Packs programs, with their libraries and licences, into a relocatable tarball."""

load("@deps//:prefix.bzl", "PREFIX")

ARCHIVE_ATTRS = {
    "archive": attr.output(mandatory = True),
    "contents": attr.label_keyed_string_dict(
        allow_files = True,
        doc = """Each target, and its place in the folder. A target of several
        files, or of none, needs a place that ends in a slash. Programs go in
        bin/ and libraries in lib/tenon/.""",
    ),
    "folder": attr.string(mandatory = True, doc = "The archive's one top-level folder."),
    "_pack": attr.label(allow_single_file = True, default = ":pack.sh"),
}

def _path_in_package(file):
    return file.owner.name if file.is_source else file.basename

def pack(ctx):
    """Registers the action of a rule that has ARCHIVE_ATTRS.

    Args:
      ctx: The rule's context.

    Returns:
      The archive.
    """
    places = {
        file: place + _path_in_package(file) if place.endswith("/") else place
        for target, place in ctx.attr.contents.items()
        for file in target.files.to_list()
    }
    ctx.actions.run(
        executable = ctx.file._pack,
        arguments = [PREFIX, ctx.outputs.archive.path, ctx.attr.folder] +
                    ["{}={}".format(file.path, place) for file, place in places.items()],
        inputs = places.keys(),
        outputs = [ctx.outputs.archive],
        mnemonic = "PackArchive",
        use_default_shell_env = True,
    )
    return ctx.outputs.archive

def _archive_impl(ctx):
    return DefaultInfo(files = depset([pack(ctx)]))

relocatable_archive = rule(implementation = _archive_impl, attrs = ARCHIVE_ATTRS)
