include_directories(SYSTEM ${TARN_DUCKDB_SOURCES}/src/include)
tarn_layer(engine tarn_plan duckdb)
