ibtwin_layer(simulation USES manager faults)
