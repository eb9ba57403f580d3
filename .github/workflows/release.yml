# Builds and publishes one package. Each package's own workflow calls this for its tags.
name: Release
on:
  workflow_call:
    inputs:
      folder: { type: string, required: true }
    secrets:
      PYPI_TOKEN: { required: true }
env:
  FOLDER: ${{ inputs.folder }}
jobs:
  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: The tag names the package's version
        run: grep -Fx "version = \"${GITHUB_REF_NAME##*-v}\"" "$FOLDER/pyproject.toml"
      - run: pipx run build --sdist --outdir dist "$FOLDER"
      - if: inputs.folder == 'core'
        run: pipx run build --wheel --outdir dist core
      - uses: actions/upload-artifact@v4
        with: { name: source, path: dist }
  wheels:
    if: inputs.folder != 'core'
    needs: source
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: docker build -t flagtree-wheels -f docker/wheels.Dockerfile .
      - run: pipx run 'cibuildwheel==4.4.*' --config-file cibuildwheel.toml --output-dir dist "$FOLDER"
      - uses: actions/upload-artifact@v4
        with: { name: "${{ matrix.runner }}", path: dist }
  publish:
    needs: [source, wheels]
    if: ${{ !failure() && !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
        with: { path: dist, merge-multiple: true }
      - uses: pypa/gh-action-pypi-publish@release/v1
        with: { password: "${{ secrets.PYPI_TOKEN }}", attestations: false }
