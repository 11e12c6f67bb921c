tarn_layer(base fmt boost_json crypto crc32c simdjson absl::strings absl::time dl pthread)
