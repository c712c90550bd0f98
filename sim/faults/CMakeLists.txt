ibtwin_layer(faults USES firmware inspect arguments)
