name: Release flagtree-cpu
on:
  push:
    tags: ["cpu-v*"]
jobs:
  release:
    uses: ./.github/workflows/release.yml
    with: { folder: plugins/cpu }
    secrets:
      PYPI_TOKEN: ${{ secrets.PYPI_TOKEN_CPU }}
