ibtwin_layer(os USES protocol LIBRARIES fmt::fmt)
