# flagtree-nvidia. torch brings CUDA's libraries, and the host its driver. See docs/delivery.md.
FROM python:3.11-slim-bookworm AS build
COPY . /source
RUN /source/scripts/bootstrap && pip wheel --no-deps -w /wheels /source/core /source/plugins/nvidia

FROM python:3.11-slim-bookworm
RUN --mount=from=build,source=/wheels,target=/wheels pip install --no-cache-dir /wheels/*.whl numpy torch
COPY examples /examples
ENV FLAGTREE_BACKEND=nvidia
CMD ["flagtree", "doctor"]
