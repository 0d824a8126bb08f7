# From the repository's root:
#   docker build -f k8s/Dockerfile -t IMAGE:0.1.0-cpu .
#   docker build -f k8s/Dockerfile -t IMAGE:0.1.0-cu130 --build-arg TORCH=cu130 .
# PyTorch's wheels bring CUDA with them, so both start from the same base. Ray needs the very same Python on all nodes.
FROM python:3.11.14-slim-bookworm

ARG TORCH=cpu
ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore

# Triton compiles a launcher in C when a kernel first runs.
RUN if [ "$TORCH" != cpu ]; then \
        apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev && rm -rf /var/lib/apt/lists/*; \
    fi
RUN useradd --uid 1000 --home-dir /tmp --no-create-home csiray

# The dependencies have layers of their own, which a change to the source leaves alone.
WORKDIR /src
COPY constraints.txt pyproject.toml ./
RUN pip install --constraint constraints.txt --no-deps --index-url "https://download.pytorch.org/whl/$TORCH" torch
RUN python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' \
    > requirements.txt && pip install --constraint constraints.txt --requirement requirements.txt

COPY README.md ./
COPY configs configs
COPY platform platform
RUN pip install --no-deps . && pip check

WORKDIR /app
COPY jobs jobs

# Only /tmp is writable in a pod. Some clusters mount the NVIDIA driver where the loader would not look.
ENV HOME=/tmp RAY_USAGE_STATS_ENABLED=0 NVIDIA_DRIVER_CAPABILITIES=compute,utility LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 1000:1000
CMD ["csiray", "--help"]
