tarn_layer(services tarn_jobs)
