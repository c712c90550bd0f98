ibtwin_layer(fabric USES topology)
