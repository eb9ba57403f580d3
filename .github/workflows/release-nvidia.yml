name: Release flagtree-nvidia
on:
  push:
    tags: ["nvidia-v*"]
jobs:
  release:
    uses: ./.github/workflows/release.yml
    with: { folder: plugins/nvidia }
    secrets:
      PYPI_TOKEN: ${{ secrets.PYPI_TOKEN_NVIDIA }}
