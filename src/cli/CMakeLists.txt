tarn_module(line_editor module edit)
tarn_sources(sources)
tarn_program(tarn SOURCES ${sources} LAYERS base values formats storage catalog sql plan engine jobs services api)
tarn_embed(tarn kSampleScript ${PROJECT_SOURCE_DIR}/console/src/studio/sample.sql)
# Parsing a command line gains nothing from an optimiser that takes long over its library.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0
                            COMPILE_DEFINITIONS TARN_VERSION="${PROJECT_VERSION}")
