ibtwin_layer(os LIBRARIES fmt::fmt PRIVATE ZLIB::ZLIB)
