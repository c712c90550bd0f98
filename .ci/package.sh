# ./dev package: a wheel and a Debian package in dist/. ./dev reads this.

# make_wheel PYTHON_VERSION
# It is built against glibc 2.28, and carries all else that it needs but zlib.
make_wheel() {
  step "The wheel for Python $1"
  local prefix=$tools/manylinux python=$tools/python-$1/bin/python made=build/wheel/made
  conda_prefix manylinux "gxx_$conda_platform=14" "sysroot_$conda_platform=2.28" patchelf \
    "${conda_libraries[@]}"
  conda_prefix "python-$1" "python=$1" pip
  "$python" -m pip install --quiet --root-user-action ignore auditwheel
  rm -rf "$made"
  local compiler
  compiler=$(conda_compiler "$prefix")
  # conda's compiler would have the programs look for libraries in its own folder.
  "$compiler" -dumpspecs | sed 's/-rpath [^ }]*//g' >"$prefix/no-rpath.specs"
  CC=${compiler%++}cc CXX=$compiler CMAKE_PREFIX_PATH=$prefix \
    CXXFLAGS="-isystem $(machine_headers) -ffile-prefix-map=$PWD=." \
    LDFLAGS="-static-libstdc++ -static-libgcc -specs=$prefix/no-rpath.specs" \
    "$python" -m pip wheel --quiet --wheel-dir "$made" --config-settings build-dir=build/wheel/cmake \
    --config-settings cmake.define.CMAKE_SKIP_RPATH=ON .
  PATH=$prefix/bin:$PATH "$python" -m auditwheel repair --plat "manylinux_2_28_$(uname -m)" \
    --only-plat --wheel-dir dist "$made"/*.whl
  "$python" -m auditwheel show dist/*-cp"${1/./}"-*.whl
}

# It is built with the machine's own libraries, since C++ programs link to its libibtwin.so.
make_deb() {
  step "The Debian package"
  configure deb -DBUILD_TESTING=OFF -DCMAKE_INSTALL_PREFIX=/usr "-DCMAKE_CXX_FLAGS=-ffile-prefix-map=$PWD=."
  build deb all
  (cd build/deb && cpack)
  cp build/deb/*.deb dist
}

# package [PYTHON_VERSION...]: without any, the wheel is for the python3 on the PATH.
package() {
  install dpkg-dev file
  rm -f dist/ibtwin[-_]*.{whl,deb}
  mkdir -p dist
  local version
  for version in "${@:-$(python3 -c 'import sys; print(*sys.version_info[:2], sep=".")')}"; do
    make_wheel "$version"
  done
  make_deb
  ls dist
}
