# The benchmark program. It finds `tarn` beside itself.
tarn_sources(sources)
add_executable(tarn_bench ${sources})
target_include_directories(tarn_bench PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(tarn_bench SYSTEM PRIVATE ${TARN_DUCKDB_SOURCES}/src/include)
target_link_libraries(tarn_bench PRIVATE tarn_base crypto curl duckdb)
# The Storage API's client, with the common headers that src/api/grpc generates.
# Its headers call into whichever of Abseil's many libraries the optimiser leaves them needing.
file(GLOB abseil ${CMAKE_PREFIX_PATH}/lib/libabsl_*.so)
target_link_libraries(tarn_bench PRIVATE google_cloud_cpp_bigquery_protos grpc++ grpc gpr protobuf
                                         -l:libgoogle_cloud_cpp_rpc_status_protos.so.3 ${abseil})
target_include_directories(tarn_bench SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/src/api/grpc)
foreach(workload Bookings Taxi Visits Parcels Tpch Functions)
  string(TOLOWER ${workload} file)
  tarn_embed(tarn_bench k${workload}Workload ${CMAKE_CURRENT_SOURCE_DIR}/workloads/${file}.sql)
endforeach()
