# `cpack` in the build folder makes a Debian package of all that `cmake --install` installs.
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The ibtwin project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Simulated InfiniBand fabric, for testing without hardware")
set(CPACK_PACKAGE_DESCRIPTION
    "Unmodified OpenSM, diagnostics, RDMA programs and MPI jobs run on it through\na preload library. It needs no root and no kernel module.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "infiniband-diags, ibverbs-providers")
# Only suggested, since Debian's opensm starts a service that would manage any real fabric.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "opensm, ibverbs-utils, perftest, nlohmann-json3-dev")
include(CPack)
