# The public C++ API: one header and one shared library, found by find_package(ibtwin).
include(CMakePackageConfigHelpers)

add_library(ibtwin_scenario SHARED scenario.cpp)
target_include_directories(ibtwin_scenario PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:include>)
target_compile_features(ibtwin_scenario PUBLIC cxx_std_20)
target_link_libraries(ibtwin_scenario PUBLIC nlohmann_json::nlohmann_json
                      PRIVATE ibtwin_twin ${CMAKE_DL_LIBS})
target_link_options(ibtwin_scenario PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(ibtwin_scenario ibtwin)
set_target_properties(ibtwin_scenario PROPERTIES OUTPUT_NAME ibtwin EXPORT_NAME ibtwin SOVERSION 0
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

write_basic_package_version_file(ibtwinConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS ibtwin_scenario EXPORT ibtwin DESTINATION lib)
install(FILES include/ibtwin/scenario.hpp DESTINATION include/ibtwin)
install(EXPORT ibtwin NAMESPACE ibtwin:: FILE ibtwinTargets.cmake DESTINATION lib/cmake/ibtwin)
install(FILES ibtwinConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/ibtwinConfigVersion.cmake
        DESTINATION lib/cmake/ibtwin)
