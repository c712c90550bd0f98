ibtwin_layer(server ibtwin_manager ibtwin_firmware ibtwin_protocol Threads::Threads
             PRIVATE Boost::headers)
