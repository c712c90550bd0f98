ibtwin_layer(firmware USES fabric)
