# One libFuzzer program for each source here. tools/fuzz.sh runs them.
tarn_sources(sources)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  tarn_program(${name} SOURCES ${source}
               LAYERS base values formats storage catalog sql plan engine jobs services api)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
endforeach()
