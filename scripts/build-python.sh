#!/bin/sh
# Builds the Python package's native module in place, so that python/ can be on Python's path.
#
#   build-python.sh [PROFILE [CARGO_OPTION...]]   by default in Cargo's dev profile
set -eu

cd "$(dirname "$0")/.."
profile=${1:-dev}
[ $# = 0 ] || shift
[ $# != 0 ] || set -- --package kerngrad-python
cargo build --profile "$profile" "$@"

folder=${CARGO_TARGET_DIR:-target}/$(echo "$profile" | sed 's/^dev$/debug/')
ending=so
if [ "$(uname)" = Darwin ]; then ending=dylib; fi
# A process that has loaded the earlier file keeps it.
rm -f python/kerngrad/_native.abi3.so
cp "$folder/libkerngrad_python.$ending" python/kerngrad/_native.abi3.so
