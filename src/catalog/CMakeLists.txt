tarn_layer(catalog tarn_storage)
