include_directories(SYSTEM ${TARN_DUCKDB_SOURCES}/src/include
                    ${TARN_DUCKDB_SOURCES}/extension/core_functions/include)
tarn_layer(engine tarn_plan duckdb)
# The scan's inner loops rely on the vectoriser.
set_source_files_properties(cache/keys.cc PROPERTIES COMPILE_OPTIONS -O3)
