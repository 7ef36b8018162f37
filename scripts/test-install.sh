#!/bin/sh
# Installs the command as users do, outside the checkout, and runs the README's first example with it:
# once from the last commit through a git URL, and once from what `cargo package` makes.
#
# Usage: test-install.sh [OPTION...]    The options, such as --debug, go to `cargo install`.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$work/target}" KERNGRAD_CACHE_DIR=
cd "$work"
git clone --quiet "$checkout" clone

# The README's first session: the files shown before it, its commands, and what they print.
awk '
  /^```/ {
    if (is_session) exit
    is_session = $1 == "```console"; file = sub(/.* file:/, "") ? $0 : ""; next
  }
  file { print > file }
  is_session && (goes_on || sub(/^\$ /, "")) { print > "example.sh"; goes_on = /\\$/; next }
  is_session { print > "expected.txt" }
' clone/README.md

# These need the headers inside the binary.
echo '#include <cuda_runtime.h>
__global__ void k(float* x) { x[threadIdx.x] = expf(3 * x[threadIdx.x] - 3); }' > k.cu
echo '#include <sycl/sycl.hpp>
SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((sycl::ext::oneapi::experimental::nd_range_kernel<1>))
void k(float* x) { *x = sycl::exp(3 * *x - 3); }' > k.cpp

cargo install --locked --root from-git --git "file://$work/clone" kerngrad "$@"

# No registry has the crates that kerngrad depends on, so their packages stand in.
crates="ir plan front opt diff back runtime"
(cd clone && cargo package --locked --no-verify --target-dir "$work/packed" \
  $(printf -- '--package kerngrad-%s ' $crates) --package kerngrad)
rm -rf clone
mkdir .cargo
echo '[patch.crates-io]' > .cargo/config.toml
for package in packed/package/*.crate; do
  name=$(basename "${package%-*}")
  mkdir "$name"
  tar -xzf "$package" -C "$name" --strip-components 1
  [ "$name" = kerngrad ] || echo "$name.path = \"$name\"" >> .cargo/config.toml
done
(cd kerngrad && cargo update --workspace)
cargo install --locked --root from-packages --path kerngrad "$@"
rm -rf kerngrad kerngrad-*

for root in from-git from-packages; do
  (
    PATH="$work/$root/bin:$PATH"
    sh -eux example.sh > printed.txt
    diff expected.txt printed.txt
    for source in k.cu k.cpp; do
      result=$(kerngrad run $source --device cpu --global 1 --arg x=ones:1 --mode reverse --seed x=ones:1)
      [ "$result" = "d_x = [3]" ] || { echo "error: $source gave $result" >&2; exit 1; }
    done
  )
  echo "ok: installed $root"
done
