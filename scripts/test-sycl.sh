#!/bin/sh
# Runs the tests that need a SYCL compiler: test-sycl.sh DIR
#
# The compiler is the one that KERNGRAD_SYCL names, with the environment as it is. Otherwise it is
# conda-forge's DPC++ with Intel's CPU runtime, which take 3.4 GB and are installed in DIR once.
set -eu

if [ -z "${KERNGRAD_SYCL:-}" ]; then
  prefix=${1:?usage: test-sycl.sh DIR}
  if [ ! -x "$prefix/bin/icpx" ]; then
    conda=$(command -v micromamba || command -v mamba || command -v conda) || {
      echo "error: please install micromamba or conda, or set KERNGRAD_SYCL to a SYCL compiler" >&2
      exit 1
    }
    "$conda" create -y -p "$prefix" --override-channels -c conda-forge dpcpp_linux-64=2025.3
  fi
  # Some tests take their reference results from the system's PoCL.
  drivers=$(mktemp -d)
  trap 'rm -r "$drivers"' EXIT
  cp "$prefix"/etc/OpenCL/vendors/*.icd /etc/OpenCL/vendors/pocl.icd "$drivers"
  export KERNGRAD_SYCL="$prefix/bin/icpx" OCL_ICD_VENDORS="$drivers/"
  export LD_LIBRARY_PATH="$prefix/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
fi

export KERNGRAD_TEST_DEVICES=sycl
# Intel's compiler recurses once for each block of a kernel, and some here are unrolled for a GPU.
export RUST_MIN_STACK=268435456
cargo test --locked --workspace --test suite -- --include-ignored bundles::sycl bundles::queues
cargo test --locked --package kerngrad-lattice --test suite
cargo test --locked --workspace --test back -- builtins:: atomics:: translation::
