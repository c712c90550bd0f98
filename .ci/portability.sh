# ./dev portability: the packages, other compilers and libraries, and aarch64. ./dev reads this.

check_packages() {
  step "The packages, installed outside the checkout"
  install man-db
  compgen -G 'dist/*.deb' >/dev/null || package
  conda_prefix old-glibc "sysroot_$conda_platform=2.28"
  IBTWIN_OLD_GLIBC=$(echo "$tools"/old-glibc/*/sysroot) pytest --quiet tests/packages/installed.py
}

# check_toolchain NAME PACKAGE...: builds with those, and runs the C++ tests and pytest.
check_toolchain() {
  step "The $1 compiler and libraries"
  local prefix=$tools/$1 libraries=/usr/lib/$(cc -dumpmachine)
  conda_prefix "$1" "sysroot_$conda_platform=2.34" rapidjson zlib gtest gmock rapidcheck pip "${@:2}"
  micromamba list --prefix "$prefix" | grep -E '^ *(gxx_linux|fmt|(lib)?boost|cli11|nlohmann|python |pybind11 |cmake)'
  "$prefix/bin/python" -m pip install --quiet --root-user-action ignore pytest pytest-xdist
  "$prefix/bin/cmake" -S . -B "build/$1" -G Ninja -DCMAKE_UNITY_BUILD=ON -DIBTWIN_LTO=OFF \
    "-DCMAKE_CXX_COMPILER=$(conda_compiler "$prefix")" -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
    "-DCMAKE_CXX_FLAGS=-isystem $(machine_headers)" -DCMAKE_CXX_FLAGS_RELEASE=-O1 \
    -DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined "-DCMAKE_PREFIX_PATH=$prefix" \
    "-DCMAKE_LIBRARY_PATH=$libraries" "-DPython_EXECUTABLE=$prefix/bin/python" >/dev/null
  build "$1" sim/all python/all tests/programs/all unit_tests
  ctest --test-dir "build/$1" --parallel "$(nproc)" --output-on-failure
  # The tests that are left out install the build, and use it with the machine's own libraries.
  IBTWIN_BUILD=build/$1 "$prefix/bin/python" -m pytest --quiet -n "$((2 * $(nproc) + 1))" \
    --dist worksteal --ignore tests/python/test_packaging.py -k "not test_cpp_builds and not an_installation_can"
}

check_newest() {
  check_toolchain newest "gxx_$conda_platform" fmt libboost-headers cli11 nlohmann_json python pybind11 cmake
}

check_oldest() {
  check_toolchain oldest "gxx_$conda_platform=11" fmt=8.1 boost-cpp=1.74 cli11=2.3 nlohmann_json=3.11.2 \
    python=3.10 pybind11=2.10 cmake=3.22
}

# Into build/tools/arm64, with lists of its own, so that the machine's apt stays as it is.
unpack_for_arm64() (
  mkdir -p "$tools/arm64/apt/lists/partial"
  cd "$tools/arm64/apt"
  local package options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State=$PWD"
                         -o "Dir::Cache=$PWD" -o APT::Sandbox::User="$(id -un)")
  apt-get "${options[@]}" update
  apt-get "${options[@]}" download "${@/%/:arm64}"
  for package in *.deb; do dpkg-deb --extract "$package" ..; done
)

check_aarch64() {
  step "aarch64, under qemu-user"
  install qemu-user
  local prefix=$tools/cross-aarch64 compiler
  conda_prefix cross-aarch64 gxx_linux-aarch64 sysroot_linux-aarch64=2.34 "${conda_libraries[@]}"
  conda_prefix aarch64 --platform linux-aarch64 zlib libstdcxx
  unpack_for_arm64 libc6 infiniband-diags libibmad5 libibumad3 libibnetdisc5
  compiler=$(conda_compiler "$prefix" aarch64)
  configure aarch64 -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DBUILD_TESTING=OFF \
    "-DCMAKE_CXX_COMPILER=$compiler" "-DCMAKE_C_COMPILER=${compiler%++}cc" -DIBTWIN_QUICK=ON \
    -DIBTWIN_FMT_HEADER_ONLY=ON "-DCMAKE_PREFIX_PATH=$prefix" "-DZLIB_ROOT=$tools/aarch64"
  build aarch64 ibtwin
  IBTWIN_BUILD=build/aarch64 IBTWIN_AARCH64=$tools/aarch64 QEMU_LD_PREFIX=$tools/arm64 \
    pytest --quiet tests/packages/aarch64.py
}

# portability [packages|newest|oldest|aarch64]...
portability() {
  local part parts=("$@")
  (($# > 0)) || parts=(packages newest oldest aarch64)
  for part in "${parts[@]}"; do "check_$part"; done
}
