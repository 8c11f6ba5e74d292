inferry_layer(graph USES base)
