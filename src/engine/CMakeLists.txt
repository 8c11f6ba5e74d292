inferry_layer(engine USES formats backends)
