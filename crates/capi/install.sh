#!/bin/sh
# Installs the C API on Linux: install.sh LIBRARY PREFIX, where LIBRARY is Cargo's libkerngrad_c.so.
# DESTDIR, if set, is put before every path, for packaging.
set -eu

library=${1:?usage: install.sh LIBRARY PREFIX}
prefix=$(realpath -ms "${2:?usage: install.sh LIBRARY PREFIX}")
here=$(dirname "$0")
root=${DESTDIR:-}$prefix
version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$here/../../Cargo.toml")

install -D -m 755 "$library" "$root/lib/libkerngrad.so.1"
ln -sf libkerngrad.so.1 "$root/lib/libkerngrad.so"
install -D -m 644 "$here/include/kerngrad.h" "$root/include/kerngrad.h"
install -D -m 644 /dev/stdin "$root/lib/pkgconfig/kerngrad.pc" <<END
prefix=$(printf %s "$prefix" | sed 's/ /\\ /g')
libdir=\${prefix}/lib
includedir=\${prefix}/include

Name: kerngrad
Description: Derivatives of existing GPU kernels
Version: $version
Cflags: -I\${includedir}
Libs: -L\${libdir} -lkerngrad
END
