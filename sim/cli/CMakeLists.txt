ibtwin_layer(cli ibtwin_server PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(ibtwin_cli PRIVATE IBTWIN_VERSION="${PROJECT_VERSION}"
                           IBTWIN_SHIM="${IBTWIN_SHIM_DIR}/$<TARGET_FILE_NAME:ibtwin_umad>")

add_executable(ibtwin main.cpp)
target_link_libraries(ibtwin PRIVATE ibtwin_cli)
add_dependencies(ibtwin ibtwin_umad)
set_target_properties(ibtwin PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS ibtwin DESTINATION bin)
