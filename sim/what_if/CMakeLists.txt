ibtwin_layer(what_if USES twin LIBRARIES PRIVATE Boost::headers)
