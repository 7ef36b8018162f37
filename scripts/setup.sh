#!/bin/sh
# Installs what kerngrad lacks on Debian and Ubuntu, and names it elsewhere.
#
#   setup.sh             a linker, and clang 16 or newer
#   setup.sh --test DIR  also PoCL, Oclgrind, SPIR-V tools, OpenCL's headers and Open MPI; Python
#                        tools and Intel's CPU runtime in DIR/venv; and DIR/icd, which lists every
#                        driver for OCL_ICD_VENDORS
set -eu

vendors=/etc/OpenCL/vendors
requirements=$(dirname "$0")/requirements.txt

fail() {
  echo "error: $*" >&2
  exit 1
}

has() { command -v "$1" >/dev/null 2>&1; }

# Prints the first of its arguments that exists.
first_file() {
  for path; do
    if [ -e "$path" ]; then echo "$path" && return; fi
  done
  return 1
}

has_clang() {
  for clang in "${KERNGRAD_CLANG:-clang}" $(seq -f clang-%g 16 40); do
    major=$("$clang" -dumpversion 2>/dev/null | cut -d. -f1)
    if [ "${major:-0}" -ge 16 ]; then return; fi
  done
  return 1
}

# Drivers only recommend the library that loads them.
has_loader() {
  [ "$(uname)" = Darwin ] || PATH=$PATH:/sbin ldconfig -p 2>/dev/null | grep -q 'libOpenCL\.so'
}

# The `mpi` crate reads MPI's header with it.
has_libclang() {
  [ "$(uname)" = Darwin ] || [ -n "${LIBCLANG_PATH:-}" ] ||
    first_file /usr/lib/llvm-*/lib/libclang-[0-9]*.so* /usr/lib*/libclang.so* >/dev/null
}

has_python_headers() {
  [ -e "$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null)/Python.h" ]
}

oclgrind_driver() {
  first_file /usr/lib*/oclgrind/liboclgrind-rt-icd.so /usr/lib/*/oclgrind/liboclgrind-rt-icd.so \
    /usr/lib*/liboclgrind-rt-icd.so /usr/local/lib*/liboclgrind-rt-icd.so
}

# Prints the Debian names of the missing packages.
missing() {
  has cc || echo gcc libc6-dev
  has_clang || echo clang
  [ -n "$tools" ] || return 0
  has_loader || echo ocl-icd-libopencl1
  first_file "$vendors"/pocl*.icd >/dev/null || echo pocl-opencl-icd
  oclgrind_driver >/dev/null || echo oclgrind
  python3 -c 'import ensurepip, venv' 2>/dev/null || echo python3-venv
  # `torch.compile` builds modules of its own.
  has c++ || echo g++
  has_python_headers || echo python3-dev
  has pkg-config || echo pkgconf
  { has mpicc && has mpirun; } || echo libopenmpi-dev openmpi-bin
  has_libclang || echo libclang-dev
  has spirv-val || echo spirv-tools
  first_file /usr/bin/llvm-spirv* /usr/local/bin/llvm-spirv* >/dev/null || echo llvm-spirv
  first_file /usr/include/CL/cl.h /usr/local/include/CL/cl.h >/dev/null || echo opencl-c-headers
}

# Prints N for the package NAME-N. LLVM 19 is the best tested, and after it the newest.
best_version() {
  versions=$(apt-cache search --names-only "^$1-[0-9]+\$" | sed "s/^$1-\([0-9]*\).*/\1/")
  echo "$versions" | grep -x 19 || echo "$versions" | sort -n | tail -n 1
}

# llvm-spirv reads only what the clang of its own version writes. Without it, some tests are skipped.
translator_packages() {
  version=$(best_version llvm-spirv)
  [ -z "$version" ] || echo "llvm-spirv-$version clang-$version"
}

# The package `clang` is too old on some releases.
clang_package() {
  version=$(best_version clang)
  [ "${version:-0}" -ge 16 ] ||
    fail "this release has no clang 16 or newer; install one, and put it on PATH"
  echo "clang-$version"
}

install_packages() {
  wanted="please install: $* (Debian's names; clang must be 16 or newer)"
  has apt-get || fail "$wanted"
  as_root=env
  if [ "$(id -u)" != 0 ]; then
    has sudo || fail "$wanted"
    as_root="sudo env"
  fi
  echo "Installing $*"
  apt="$as_root DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120"
  # One unreachable source should not stop an installation from the others.
  $apt update || true
  packages=
  for package; do
    if [ "$package" = clang ]; then package=$(clang_package); fi
    if [ "$package" = llvm-spirv ]; then package=$(translator_packages); fi
    packages="$packages $package"
  done
  $apt install -y --no-install-recommends $packages
}

install_python_tools() {
  if cmp -s "$requirements" "$tools/venv/requirements.txt"; then return; fi
  echo "Installing the test tools in $tools/venv"
  python3 -m venv --clear "$tools/venv"
  "$tools/venv/bin/pip" install --quiet --no-compile --disable-pip-version-check -r "$requirements"
  cp "$requirements" "$tools/venv/requirements.txt"
}

# JAX reaches a GPU only through a plugin. This one shares PyTorch's libraries.
install_jax_plugin() {
  nvidia-smi -L 2>/dev/null | grep -q '^GPU' || return 0
  "$tools/venv/bin/pip" install --quiet --no-compile --disable-pip-version-check \
    -r "$requirements" 'jax[cuda13]'
}

# Intel's own .icd file holds a wrong path, and Oclgrind comes without one.
list_drivers() {
  rm -rf "$tools/icd"
  mkdir -p "$tools/icd"
  cp "$vendors"/*.icd "$tools/icd"
  grep -q liboclgrind "$vendors"/*.icd || oclgrind_driver >"$tools/icd/oclgrind.icd"
  if intel=$(first_file "$tools/venv/lib/libintelocl.so"); then
    echo "$intel" >"$tools/icd/intel-cpu.icd"
  else
    echo "note: Intel's CPU runtime is not made for this machine, so no test runs on it"
  fi
}

tools=
if [ "${1:-}" = --test ]; then tools=${2:?--test needs a folder}; fi

has cargo || fail "please install Rust 1.95 or newer, with rustup"
lacking=$(missing)
if [ -n "$lacking" ]; then install_packages $lacking; fi
if [ -n "$tools" ]; then
  install_python_tools
  install_jax_plugin
  list_drivers
fi
