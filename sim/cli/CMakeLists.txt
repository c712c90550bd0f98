ibtwin_layer(cli USES explore what_if LIBRARIES PRIVATE CLI11::CLI11)
target_compile_definitions(ibtwin_cli PRIVATE IBTWIN_VERSION="${PROJECT_VERSION}")

add_executable(ibtwin main.cpp)
target_link_libraries(ibtwin PRIVATE ibtwin_cli)
add_dependencies(ibtwin ibtwin_umad)
set_target_properties(ibtwin PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS ibtwin DESTINATION bin)
