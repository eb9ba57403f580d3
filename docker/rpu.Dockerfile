# flagtree-rpu, with the compiler that its simulation needs. See docs/delivery.md.
FROM python:3.11-slim-bookworm AS build
COPY . /source
RUN /source/scripts/bootstrap && pip wheel --no-deps -w /wheels /source/core /source/plugins/rpu

FROM python:3.11-slim-bookworm
RUN apt-get update && apt-get install -y --no-install-recommends g++ && rm -rf /var/lib/apt/lists/*
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-cache-dir --index-url "$TORCH_INDEX" "torch==2.13.*"
RUN --mount=from=build,source=/wheels,target=/wheels pip install --no-cache-dir /wheels/*.whl numpy
COPY examples /examples
ENV FLAGTREE_BACKEND=rpu
CMD ["flagtree", "doctor"]
