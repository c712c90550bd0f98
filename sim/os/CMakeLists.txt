ibtwin_layer(os USES protocol LIBRARIES fmt::fmt PRIVATE ZLIB::ZLIB)
