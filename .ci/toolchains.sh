# Compilers and libraries from conda-forge, for ./dev package and ./dev portability. ./dev reads this.

# conda_prefix NAME [OPTION...] PACKAGE...: makes build/tools/NAME, unless it is there.
conda_prefix() {
  if [[ -d $tools/$1/conda-meta ]]; then return; fi
  if ! command -v micromamba >/dev/null; then
    echo "This needs micromamba, to get compilers from conda-forge." >&2
    return 1
  fi
  micromamba create --quiet --yes --prefix "$tools/$1" --channel conda-forge "${@:2}"
}

# conda's compilers do not look in /usr/include. This folder shows them the machine's headers of
# Linux, which are newer than those of an old sysroot, and of rdma-core, but nothing of its libc.
machine_headers() {
  mkdir -p "$tools/machine-headers"
  ln -sf /usr/include/{linux,asm-generic,rdma,infiniband} "/usr/include/$(cc -dumpmachine)/asm" \
    "$tools/machine-headers"
  echo "$tools/machine-headers"
}

# conda_compiler PREFIX [MACHINE]
conda_compiler() {
  echo "$1/bin/${2-$(uname -m)}-conda-linux-gnu-g++"
}

conda_libraries=(fmt libboost-headers cli11 nlohmann_json rapidjson zlib)
conda_platform=linux-$([[ $(uname -m) == x86_64 ]] && echo 64 || uname -m)
