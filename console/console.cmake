# Bundles the console with esbuild and links its files into tarn_api.
set(console ${CMAKE_CURRENT_LIST_DIR})
set(bundle ${PROJECT_BINARY_DIR}/console)
file(GLOB_RECURSE console_sources CONFIGURE_DEPENDS ${console}/src/*)

add_custom_command(
  OUTPUT ${console}/node_modules/.package-lock.json
  COMMAND npm ci --loglevel=error
  DEPENDS ${console}/package-lock.json
  WORKING_DIRECTORY ${console}
  COMMENT "Installing the console's packages")
add_custom_command(
  OUTPUT ${bundle}/main.js ${bundle}/main.css
  COMMAND node_modules/.bin/esbuild src/main.tsx --bundle --minify --format=esm --loader:.sql=text
          --alias:react=preact/compat --alias:react-dom=preact/compat --log-level=warning
          --outdir=${bundle}
  DEPENDS ${console}/node_modules/.package-lock.json ${console_sources}
  WORKING_DIRECTORY ${console}
  COMMENT "Bundling the console")

tarn_embed(tarn_api kConsolePage ${console}/src/index.html)
tarn_embed(tarn_api kConsoleIcon ${console}/src/icon.svg)
tarn_embed(tarn_api kConsoleScript ${bundle}/main.js)
tarn_embed(tarn_api kConsoleStyle ${bundle}/main.css)
