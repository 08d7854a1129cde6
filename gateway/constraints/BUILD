# JSON schemas and regular expressions to grammars.

package(default_visibility = ["//visibility:private"])

cc_library(
    name = "work_budget",
    hdrs = ["work_budget.h"],
    deps = [],
)

cc_library(
    name = "ebnf",
    srcs = ["ebnf.cc"],
    hdrs = ["ebnf.h"],
    visibility = ["//gateway:__subpackages__"],
    deps = [":work_budget", "@deps//:abseil"],
)

cc_library(
    name = "schema_grammar",
    hdrs = ["schema_grammar.h"],
    visibility = ["//gateway:__subpackages__"],
    deps = ["//gateway/text:ordered_json", ":ebnf", "@deps//:abseil"],
)
