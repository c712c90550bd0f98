ibtwin_layer(transport USES simulation os protocol)
