# flagtree-cpu, with torch for the CPU. See docs/delivery.md.
FROM python:3.11-slim-bookworm AS build
COPY . /source
RUN /source/scripts/bootstrap && pip wheel --no-deps -w /wheels /source/core /source/plugins/cpu

FROM python:3.11-slim-bookworm
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-cache-dir --index-url "$TORCH_INDEX" "torch==2.13.*"
RUN --mount=from=build,source=/wheels,target=/wheels pip install --no-cache-dir /wheels/*.whl numpy
COPY examples /examples
CMD ["flagtree", "doctor"]
