# flagtree-ascend. CANN and the driver are mounted from the host. See docs/delivery.md.
FROM python:3.11-slim-bookworm AS build
COPY . /source
RUN /source/scripts/bootstrap && pip wheel --no-deps -w /wheels /source/core /source/plugins/ascend

FROM python:3.11-slim-bookworm
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-cache-dir --index-url "$TORCH_INDEX" "torch==2.13.*"
RUN --mount=from=build,source=/wheels,target=/wheels pip install --no-cache-dir /wheels/*.whl numpy "torch_npu==2.13.*" pyyaml
COPY examples /examples
ENV FLAGTREE_BACKEND=ascend
ENV LD_LIBRARY_PATH=/usr/local/Ascend/driver/lib64/common:/usr/local/Ascend/driver/lib64/driver
ENTRYPOINT ["bash", "-c", "source /usr/local/Ascend/ascend-toolkit/set_env.sh; exec \"$@\"", "bash"]
CMD ["flagtree", "doctor"]
