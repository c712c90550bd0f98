ibtwin_layer(server ibtwin_host ibtwin_firmware ibtwin_protocol Threads::Threads
             PRIVATE Boost::headers)
