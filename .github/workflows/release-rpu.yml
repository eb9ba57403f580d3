name: Release flagtree-rpu
on:
  push:
    tags: ["rpu-v*"]
jobs:
  release:
    uses: ./.github/workflows/release.yml
    with: { folder: plugins/rpu }
    secrets:
      PYPI_TOKEN: ${{ secrets.PYPI_TOKEN_RPU }}
