# Pushing a tag such as v0.3.0 builds the packages and attaches them to a draft release, for a maintainer to publish.
# Started by hand, it only builds them. Nothing here has a GPU, or uploads to a package index.
name: Release

on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Check that the tag is this version
        if: github.ref_type == 'tag'
        run: |
          grep -qF "project(cudaprobe VERSION ${GITHUB_REF_NAME#v} " CMakeLists.txt ||
            { echo "::error::$GITHUB_REF_NAME is not the version in CMakeLists.txt"; exit 1; }

      # The runner's image has Miniconda, in $CONDA.
      - name: Build the packages
        run: PATH=$PATH:$CONDA/bin scripts/package.sh

      - name: Install each and run it
        run: |
          python3 -m venv "$RUNNER_TEMP/wheel"
          "$RUNNER_TEMP/wheel/bin/pip" install "$(echo dist/*.whl)[cu12]"
          mkdir "$RUNNER_TEMP/tarball"
          tar -xf dist/*.tar.gz --strip-components=1 -C "$RUNNER_TEMP/tarball"
          sudo apt-get install -y ./dist/*.deb
          cd "$RUNNER_TEMP"
          examples=wheel/share/doc/cudaprobe/examples
          for prefix in wheel tarball /usr; do "$prefix/bin/cudaprobe" report "$examples/h200.json"; done
          wheel/bin/cudaprobe sweep "$examples/kernels/saxpy.cu" --dry-run --arch sm_90

      - name: List their checksums
        working-directory: dist
        run: sha256sum cudaprobe-* >SHA256SUMS

      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist/
          if-no-files-found: error

  # A job of its own, so that what the build downloads never runs with the right to write.
  attach:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
          path: dist

      - name: Attach them to a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          gh release view "$GITHUB_REF_NAME" >/dev/null 2>&1 ||
            gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "cudaprobe ${GITHUB_REF_NAME#v}" \
              --notes "CHANGELOG.md says what has changed, and docs/install.md how to install each package."
          gh release upload "$GITHUB_REF_NAME" --clobber dist/*
