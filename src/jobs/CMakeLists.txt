tarn_layer(jobs tarn_engine)
