ibtwin_layer(fabric ibtwin_topology)
