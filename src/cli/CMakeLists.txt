tarn_sources(sources)
if(sources)
  tarn_program(tarn SOURCES ${sources} LAYERS base values formats storage catalog sql plan engine jobs api)
endif()
