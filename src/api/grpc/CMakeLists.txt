# The Storage API's generated code is prebuilt, but its package lacks the headers of the common
# protos that it imports. They are generated from the files that come with the discovery documents.
get_filename_component(protos ${TARN_DISCOVERY_DIR}/../../.. ABSOLUTE)
set(common api/annotations api/client api/field_behavior api/http api/launch_stage api/resource
           rpc/status)
list(TRANSFORM common REPLACE ".+" "google/\\0.proto" OUTPUT_VARIABLE inputs)
# At configure time, so that the linter finds them too.
if(NOT EXISTS ${CMAKE_CURRENT_BINARY_DIR}/google/rpc/status.pb.h)
  execute_process(COMMAND ${CMAKE_PREFIX_PATH}/bin/protoc -I${protos} -I${CMAKE_PREFIX_PATH}/include
                          --cpp_out=${CMAKE_CURRENT_BINARY_DIR} ${inputs}
                  COMMAND_ERROR_IS_FATAL ANY)
endif()

tarn_module(grpc module google_cloud_cpp_bigquery_protos grpc++ grpc gpr protobuf)
target_include_directories(tarn_grpc SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
