inferry_layer(engine USES backends)
