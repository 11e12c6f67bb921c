# The kinds of target that Tarn is made of. Sources are found by folder.

# tarn_sources(VAR [FOLDER]): the .cc files below FOLDER, but for those of a `module` folder in it.
function(tarn_sources result)
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX "(^|/)module/")
  list(TRANSFORM sources PREPEND ${folder}/)
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# tarn_layer(NAME LIBRARY...): the static library tarn_NAME, from this folder.
function(tarn_layer name)
  tarn_sources(sources)
  if(sources)
    add_library(tarn_${name} STATIC ${sources})
    target_link_libraries(tarn_${name} PUBLIC ${ARGN})
  else()
    add_library(tarn_${name} INTERFACE)
    target_link_libraries(tarn_${name} INTERFACE ${ARGN})
  endif()
endfunction()

# tarn_module(NAME FOLDER LIBRARY...): libtarn_NAME.so, which base/system.h loads on first use.
# It calls Tarn's own layers through the symbols that the program exports.
function(tarn_module name folder)
  tarn_sources(sources ${folder})
  if(sources)
    add_library(tarn_${name} MODULE ${sources})
    target_link_libraries(tarn_${name} PRIVATE ${ARGN})
    set_property(GLOBAL APPEND PROPERTY TARN_MODULES tarn_${name})
  endif()
endfunction()

# tarn_program(NAME SOURCES FILE... LAYERS LAYER...): an executable that holds each LAYER whole
# and exports it to the modules.
function(tarn_program name)
  cmake_parse_arguments(arg "" "" "SOURCES;LAYERS" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES ENABLE_EXPORTS ON)
  foreach(layer ${arg_LAYERS})
    target_link_libraries(${name} PRIVATE tarn_${layer})
    set_property(TARGET ${name} PROPERTY LINK_LIBRARY_OVERRIDE_tarn_${layer} WHOLE_ARCHIVE)
  endforeach()
  get_property(modules GLOBAL PROPERTY TARN_MODULES)
  if(modules)
    add_dependencies(${name} ${modules})
  endif()
endfunction()

# tarn_embed(TARGET SYMBOL FILE): links FILE in as `extern const std::string_view SYMBOL`.
function(tarn_embed target symbol file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.cc)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embed.cc.in ${source} @ONLY)
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${file})
  target_sources(${target} PRIVATE ${source})
endfunction()
