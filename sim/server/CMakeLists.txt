ibtwin_layer(server ibtwin_manager ibtwin_inspect ibtwin_firmware ibtwin_protocol
             nlohmann_json::nlohmann_json Threads::Threads PRIVATE Boost::headers)
target_compile_definitions(ibtwin_server PRIVATE
                           IBTWIN_SHIM="${IBTWIN_SHIM_DIR}/$<TARGET_FILE_NAME:ibtwin_umad>")
