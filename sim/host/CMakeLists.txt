ibtwin_layer(host USES fabric)
