#!/bin/sh
# Fuzzes each reader in turn. Usage: fuzz/run.sh SECONDS [TARGET...]
# Needs cargo-fuzz and clang. KERNGRAD and KERNGRAD_CLANG name the programs that write the first inputs.
set -eu
seconds=${1:?usage: fuzz/run.sh SECONDS [TARGET...]}
shift
cd "$(dirname "$0")/.."
kerngrad=${KERNGRAD:-cargo run --quiet --package kerngrad --}
clang=${KERNGRAD_CLANG:-$(command -v clang || ls /usr/bin/clang-[0-9]* | tail -n 1)}
corpus=fuzz/corpus

if [ ! -d $corpus ]; then
  mkdir -p $corpus/ir $corpus/llvm $corpus/plan $corpus/spirv
  cp crates/ir/tests/ir/everything.ir $corpus/ir
  cp crates/plan/tests/data/*.json $corpus/plan
  # Some kernels need options, or have no form in one of the languages.
  for kernel in crates/kerngrad/tests/kernels/*/[a-e]*.cl; do
    name=$(basename "$kernel" .cl)
    "$clang" -x cl -cl-std=CL2.0 --target=spir64 -g -O1 -Xclang -disable-llvm-passes \
      -fno-discard-value-names -S -emit-llvm "$kernel" -o "$corpus/llvm/$name" || true
    $kerngrad compile "$kernel" --emit spirv -o "$corpus/spirv/$name" || true
    $kerngrad compile "$kernel" --emit ir -o "$corpus/ir/$name" || true
  done 2> /dev/null
fi

for target in ${*:-$(cargo fuzz list)}; do
  features=
  if [ "$target" = lime ]; then
    features=--features=lime
    mkdir -p $corpus/lime
    cp crates/lattice/tests/data/*.lime $corpus/lime
  fi
  # The readers have no unsafe code, and a sanitizer would need a nightly toolchain.
  cargo fuzz run --sanitizer none $features "$target" -- \
    -max_total_time="$seconds" -max_len=32768 -timeout=60 -print_final_stats=1
done
