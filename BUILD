exports_files(
    ["pyproject.toml"],
    visibility = ["//:__subpackages__"],
)
