inferry_layer(ops USES graph)
