ibtwin_layer(explore USES twin)
