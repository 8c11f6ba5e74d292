inferry_layer(pipeline USES ops)
