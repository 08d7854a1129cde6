exports_files(
    ["pyproject.toml"],
    visibility = ["//:__subpackages__"],
)

alias(
    name = "tenon",
    actual = "//cli:tenon",
    visibility = ["//visibility:public"],
)
