#!/usr/bin/env bash
# Cross-builds the whole extension against torch 2.9.1 for aarch64, the oldest version that we
# support, and runs Python tests under qemu. Needs a Debian host with g++-aarch64-linux-gnu and qemu-user.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$PWD/build/arm-torch
root=$work/root
site=$work/site
torch_version=2.9.1

fetch_python() {
  local options=(-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::Lists="$work/apt/lists"
    -o Dir::State::status=/dev/null -o Dir::Cache="$work/apt" -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=1)
  mkdir -p "$work"/apt/{lists,archives}/partial
  apt-get -qq "${options[@]}" update
  apt-get -qq "${options[@]}" install --download-only --no-install-recommends python3 libpython3-dev libstdc++6
  for package in "$work"/apt/archives/*.deb; do
    dpkg --extract "$package" "$root"
  done
}

[ -d "$root" ] || fetch_python
version=$(basename "$(readlink "$root/usr/bin/python3")")
version=${version#python}
fetch() {
  python -m pip install --quiet --target "$site" --only-binary=:all: --python-version "$version" \
    --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 "$@"
}
if [ ! -d "$site/torch" ]; then
  # pip would judge torch's requirements by the host's architecture, and ask for CUDA.
  fetch filelock fsspec jinja2 networkx sympy typing-extensions numpy expecttest hypothesis pytest
  fetch --no-deps "torch==$torch_version"
fi

cmake -S . -B "$work/build" -G Ninja --toolchain tools/aarch64.cmake -DACT_WERROR=ON \
  -DACT_TORCH_ROOT="$site/torch" -DACT_PYTHON_INCLUDE="$root/usr/include/python$version" \
  -DACT_TORCH_VERSION=$torch_version -DCMAKE_CXX_FLAGS="-idirafter $root/usr/include"
cmake --build "$work/build"
rm -rf "$site/torch_act"
cp -r torch_act "$site"
rm -rf "$site/torch_act/lib"
cmake --install "$work/build" --prefix "$site/torch_act"

# The checkout's own package is for the host, so it must not be on the path.
# Where qemu offers SME, PyTorch's own int8 products meet an instruction that it lacks.
cd tests
PYTHONPATH=$site qemu-aarch64 -L "$root" -cpu max,sve-default-vector-length=16,sme=off "$root/usr/bin/python3" \
  -m pytest -p no:cacheprovider "$@"
