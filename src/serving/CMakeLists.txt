inferry_layer(serving LIBRARIES inferry inferry_base)
