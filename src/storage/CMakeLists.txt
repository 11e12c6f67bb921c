tarn_layer(storage tarn_formats sqlite3 roaring)
