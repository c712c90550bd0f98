ibtwin_layer(wire)
