"""Bazel's built-in packages declare bzl_library targets that no build needs."""

def bzl_library(**_kwargs):
    pass
