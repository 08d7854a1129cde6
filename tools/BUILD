# Build rules and developer scripts.
