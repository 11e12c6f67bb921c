tarn_layer(plan tarn_sql tarn_catalog)
