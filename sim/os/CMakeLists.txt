ibtwin_layer(os LIBRARIES ibtwin_fmt PRIVATE ZLIB::ZLIB)
