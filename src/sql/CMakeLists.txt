tarn_layer(sql tarn_values)
