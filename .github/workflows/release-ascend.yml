name: Release flagtree-ascend
on:
  push:
    tags: ["ascend-v*"]
jobs:
  release:
    uses: ./.github/workflows/release.yml
    with: { folder: plugins/ascend }
    secrets:
      PYPI_TOKEN: ${{ secrets.PYPI_TOKEN_ASCEND }}
