inferry_layer(passes USES ops)
