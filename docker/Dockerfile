# From the repository's root:
#   docker build -f docker/Dockerfile --target cpu  -t manymodes:cpu  .
#   docker build -f docker/Dockerfile --target cuda -t manymodes:cuda .

ARG BASE_IMAGE=docker.io/library/debian:bookworm-slim
ARG GO_IMAGE=docker.io/library/golang:1.26.8-bookworm
ARG MICROMAMBA_IMAGE=docker.io/mambaorg/micromamba:2

FROM ${GO_IMAGE} AS go
FROM ${MICROMAMBA_IMAGE} AS micromamba

FROM ${BASE_IMAGE} AS base
# Every cell is compiled, so Go and the C compiler stay in the image.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates g++ git tini \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home --uid 1000 --shell /bin/bash lab \
 && install -d -o lab -g lab /opt/manymodes /home/lab/work
COPY --from=go /usr/local/go /usr/local/go
COPY --from=micromamba /bin/micromamba /usr/local/bin/micromamba

# All that is installed lies outside the home folder, which a hub may cover with a volume.
ENV MANYMODES_HOME=/opt/manymodes/home \
    GOPATH=/opt/manymodes/go \
    GOCACHE=/opt/manymodes/go-build \
    PJRT_PLUGIN_LIBRARY_PATH=/opt/manymodes/.local/lib/go-xla/nvidia:/opt/manymodes/.local/lib/go-xla \
    PATH=/opt/manymodes/go/bin:/opt/manymodes/jupyter/bin:/usr/local/go/bin:/usr/local/bin:/usr/bin:/bin \
    LANG=C.UTF-8
USER 1000:1000

# A hub and its single-user servers must share their major version.
ARG JUPYTERHUB_VERSION=5
RUN HOME=/tmp/conda micromamba create --yes --quiet --prefix /opt/manymodes/jupyter --override-channels --channel conda-forge \
      'jupyterlab>=4.2,<5' nbconvert "jupyterhub-singleuser=${JUPYTERHUB_VERSION}" \
 && rm -rf /tmp/conda

# Set this to build the XLA plugin from conda-forge without trying GoMLX's download.
ARG GOMLX_NO_AUTO_INSTALL
COPY --chown=1000:1000 . /opt/manymodes/src
# Set-up runs outside the sources, as it would for any installed binary.
RUN export HOME=/opt/manymodes MAMBA_ROOT_PREFIX=/tmp/conda MANYMODES_REQUIRE_XLA=1 \
 && go install -C /opt/manymodes/src -buildvcs=false . \
 && cd / \
 && manymodes setup --register /opt/manymodes/jupyter/share/jupyter \
 && rm -rf /tmp/conda /opt/manymodes/.cache

COPY kernel/page_config.json /opt/manymodes/jupyter/etc/jupyter/labconfig/
COPY docker/start /usr/local/bin/start
ENV HOME=/home/lab MANYMODES_CACHE=/home/lab/work/.models MANYMODES_VARIABLES=/home/lab/work/.variables
WORKDIR /home/lab/work
VOLUME /home/lab/work
EXPOSE 8888
ENTRYPOINT ["tini", "--", "start"]
# DockerSpawner reads the command from the image, and fails if there is none.
CMD ["lab"]

FROM base AS cuda
# The CUDA plugin brings NVIDIA's libraries with it, so the host needs only the driver and the
# container toolkit. Use cuda12 for a driver older than 580.
ARG CUDA=cuda13
RUN go run -C /opt/manymodes/src -buildvcs=false ./kernel/cmd/device download "${CUDA}" /opt/manymodes/.local/lib/go-xla \
 && cd / \
 && manymodes setup --register /opt/manymodes/jupyter/share/jupyter
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM base AS cpu
