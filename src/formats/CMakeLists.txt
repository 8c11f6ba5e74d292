inferry_layer(formats USES ops)
