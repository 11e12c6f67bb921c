tarn_layer(api tarn_jobs boost_url ssl)
