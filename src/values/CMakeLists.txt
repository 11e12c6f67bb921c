tarn_layer(values tarn_base re2 psl icuuc icui18n simdjson absl::str_format absl::hash absl::flat_hash_map
           ${CMAKE_PREFIX_PATH}/lib/quickjs/libquickjs.a)
