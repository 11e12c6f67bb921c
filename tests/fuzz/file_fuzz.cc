// A libFuzzer target for the readers of CSV, JSON and Avro. The first byte picks the reader.
#include <cstddef>
#include <cstdint>

#include "exercise_file.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using tarn::formats::FileFormat;
  constexpr FileFormat kFormats[] = {FileFormat::kCsv, FileFormat::kJson, FileFormat::kAvro};
  if (size == 0) return 0;
  (void)tarn::fuzz::ExerciseFile(kFormats[data[0] % 3], data[0] % 2 == 0, {data + 1, data + size});
  return 0;
}
