ibtwin_layer(twin USES transport control LIBRARIES Threads::Threads)
target_compile_definitions(ibtwin_twin PRIVATE
                           IBTWIN_SHIM="${IBTWIN_SHIM_DIR}/$<TARGET_FILE_NAME:ibtwin_umad>")
