ibtwin_layer(simulation USES manager faults LIBRARIES PRIVATE ZLIB::ZLIB)
