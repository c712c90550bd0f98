ibtwin_layer(what_if USES twin)
