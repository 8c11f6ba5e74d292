inferry_layer(runtime USES ops)
