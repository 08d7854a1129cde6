# The Helm chart, the monitoring files and the proxy's configuration.

filegroup(
    name = "files",
    srcs = ["nginx.conf"] + glob(["chart/**"]),
    visibility = ["//deploy/tests:__pkg__"],
)
