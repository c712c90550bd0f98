ibtwin_layer(manager USES host)
