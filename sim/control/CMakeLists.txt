ibtwin_layer(control USES simulation os)
