tarn_layer(services tarn_jobs re2 z)
set(runtime ${PROJECT_SOURCE_DIR}/runtime)
tarn_embed(tarn_services kPythonHost ${runtime}/python/host.py)
tarn_embed(tarn_services kPythonFramework ${runtime}/python/functions_framework.py)
tarn_embed(tarn_services kNodeHost ${runtime}/node/host.cjs)
tarn_embed(tarn_services kNodeFramework ${runtime}/node/framework.cjs)
tarn_embed(tarn_services kSparkEnvironment ${runtime}/spark/environment.yml)
tarn_embed(tarn_services kBeamEnvironment ${runtime}/beam/environment.yml)
tarn_embed(tarn_services kAirflowEnvironment ${runtime}/airflow/environment.yml)

# The Python packages that run inside engines, as one archive that Python imports from.
file(GLOB_RECURSE hosts RELATIVE ${runtime} CONFIGURE_DEPENDS
     ${runtime}/site/*.py ${runtime}/spark/*.py ${runtime}/beam/*.py ${runtime}/airflow/*.py)
list(TRANSFORM hosts PREPEND ${runtime}/ OUTPUT_VARIABLE host_paths)
set(archive ${CMAKE_CURRENT_BINARY_DIR}/hosts.zip)
add_custom_command(
  OUTPUT ${archive}
  COMMAND ${CMAKE_COMMAND} -E tar cf ${archive} --format=zip ${hosts}
  DEPENDS ${host_paths}
  WORKING_DIRECTORY ${runtime})
tarn_embed(tarn_services kPythonHosts ${archive})
