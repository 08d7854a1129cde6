# docs/install.md says how to build this for the CPU and for CUDA.
ARG BUILD_IMAGE=debian:12-slim
ARG RUNTIME_IMAGE=debian:12-slim

FROM mambaorg/micromamba:2 AS micromamba

FROM ${BUILD_IMAGE} AS build
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates
COPY --from=micromamba /bin/micromamba /usr/local/bin/
WORKDIR /src
COPY . .
# One mount keeps the toolchain, conda's packages and Bazel's cache for the next build.
ENV MAMBA_ROOT_PREFIX=/root/.cache/mamba
RUN --mount=type=cache,target=/root/.cache,sharing=locked \
    ./bazelw run //:install -- /opt/tenon

FROM ${RUNTIME_IMAGE}
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /opt/tenon /usr/local
RUN install --directory --owner=65532 --group=65532 /cache
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
ENV HF_HOME=/cache
EXPOSE 8000
ENTRYPOINT ["tenon"]
CMD ["--help"]
