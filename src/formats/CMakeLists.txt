tarn_layer(formats tarn_values z)
tarn_module(arrow module arrow parquet)
