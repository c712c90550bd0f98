ibtwin_layer(firmware ibtwin_fabric)
