name: Release flagtree-core
on:
  push:
    tags: ["core-v*"]
jobs:
  release:
    uses: ./.github/workflows/release.yml
    with: { folder: core }
    secrets:
      PYPI_TOKEN: ${{ secrets.PYPI_TOKEN_CORE }}
