ibtwin_layer(host ibtwin_fabric)
