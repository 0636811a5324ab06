# A tag such as v1.2.3 builds a wheel for each architecture and Python, tries it, and attaches it to a draft release.
name: wheels

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        # A wheel needs a glibc as new as the one that built it, so these are the oldest runners that will stay.
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        python: ["3.10", "3.11", "3.12", "3.13", "3.14"]
    runs-on: ${{ matrix.runner }}
    env:
      PIP_NO_CACHE_DIR: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Make room for ten releases of torch
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /opt/ghc /usr/local/.ghcup
      - run: make wheel && rm -r build/torches
      - run: make test-wheel
      - name: The tag names this version
        run: ls dist/torch_act-"${GITHUB_REF_NAME#v}"-*.whl
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}-${{ matrix.python }}
          path: dist/*.whl

  release:
    needs: wheel
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --notes "See CHANGELOG.md." *.whl
        env:
          GH_TOKEN: ${{ github.token }}
