# A version tag builds wheels, an sdist and binaries, and attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]
  # A trial, which builds everything and releases nothing.
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUST_VERSION: "1.100"

jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Check that the tag is the version of both crates
        if: github.event_name == 'push'
        run: |
          for manifest in Cargo.toml python/Cargo.toml; do
            if ! grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" "$manifest"; then
              echo "::error file=$manifest::Its version is not that of the tag $GITHUB_REF_NAME"
              exit 1
            fi
          done

  wheel:
    needs: version
    strategy:
      fail-fast: false
      # Each is built on its own kind of machine, so that it can be run there.
      matrix: &platforms
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          # The oldest that is supported. The module is abi3, so its wheel serves the later ones too.
          python-version: "3.10"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: ${{ env.RUST_VERSION }}
          manylinux: "2_28"
          args: --locked --release --out dist
      - name: Try the wheel
        run: |
          python -m pip install dist/*.whl
          python -c 'import nrf; nrf.open("fixtures/golden/field.nrf").verify()'
          nrf verify fixtures/golden/field.nrf
          test -f "$(nrf paraview-plugin)"
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.target }}
          path: dist
          if-no-files-found: error

  sdist:
    needs: version
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          rust-toolchain: ${{ env.RUST_VERSION }}
          args: --out dist
      - uses: actions/upload-artifact@v7
        with:
          name: sdist
          path: dist
          if-no-files-found: error

  binary:
    needs: version
    strategy:
      fail-fast: false
      matrix: *platforms
    runs-on: ${{ matrix.runner }}
    env:
      PACKAGE: nrf-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Build
        run: |
          rustup toolchain install "$RUST_VERSION" --profile minimal --no-self-update
          cargo "+$RUST_VERSION" install --locked --path . --root staged
      - name: Try the binary
        run: |
          for archive in fixtures/golden/*.nrf; do
            staged/bin/nrf verify "$archive"
          done
          staged/bin/nrf compress fixtures/stenosis/all_results.vtu -o stenosis.nrf
          staged/bin/nrf annotate stenosis.nrf --units cgs
          staged/bin/nrf verify stenosis.nrf --against fixtures/stenosis/all_results.vtu
      - name: Pack
        run: |
          mkdir dist "$PACKAGE"
          cp staged/bin/* README.md CHANGELOG.md LICENSE-* "$PACKAGE"
          if [ "$RUNNER_OS" = Windows ]; then
            7z a "dist/$PACKAGE.zip" "$PACKAGE"
          else
            tar -czf "dist/$PACKAGE.tar.gz" "$PACKAGE"
          fi
      - uses: actions/upload-artifact@v7
        with:
          name: binary-${{ matrix.target }}
          path: dist
          if-no-files-found: error

  release:
    if: github.event_name == 'push'
    needs: [wheel, sdist, binary]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - name: Draft the release
        working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- * >../SHA256SUMS
          gh release create "$GITHUB_REF_NAME" ./* ../SHA256SUMS --draft --verify-tag --generate-notes
