ibtwin_layer(manager ibtwin_host)
