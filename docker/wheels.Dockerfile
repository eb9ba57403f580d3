# Where cibuildwheel builds: the manylinux images have no MLIR 22. It looks for Pythons under
# /opt/python, and runs its own helpers with 3.9.
FROM debian:12
COPY scripts /source/scripts
RUN /source/scripts/bootstrap libgdbm6 libreadline8
COPY --from=python:3.9-slim-bookworm /usr/local /opt/python/cp39-cp39
COPY --from=python:3.10-slim-bookworm /usr/local /opt/python/cp310-cp310
COPY --from=python:3.11-slim-bookworm /usr/local /opt/python/cp311-cp311
COPY --from=python:3.12-slim-bookworm /usr/local /opt/python/cp312-cp312
COPY --from=python:3.13-slim-bookworm /usr/local /opt/python/cp313-cp313
RUN for python in /opt/python/*/bin/python; do "$python" -m pip install --force-reinstall pip build; done
RUN /source/.venv/bin/pip install auditwheel patchelf && \
    ln -s /source/.venv/bin/auditwheel /source/.venv/bin/patchelf /usr/local/bin
