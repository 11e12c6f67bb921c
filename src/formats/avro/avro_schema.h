// An Avro schema, as a plan for decoding values into the fields that BigQuery makes of it.
#pragma once

#include <string>
#include <vector>

#include "formats/file_options.h"
#include "values/schema.h"

namespace tarn::formats {

struct AvroNode {
  enum class Kind {
    kNull,
    kBoolean,
    kInteger,  // int or long
    kFloat,
    kDouble,
    kBytes,  // bytes or string
    kFixed,
    kEnum,
    kArray,
    kMap,  // its one part is the record of a key and a value
    kRecord,
    kUnion,
  };

  Kind kind = Kind::kNull;
  // What it loads as. A kNull loads as nothing, and so takes no place among its parent's fields.
  Field field;
  std::vector<AvroNode> parts;
  std::vector<std::string> symbols;
  size_t size = 0;  // of a kFixed
  std::optional<int> decimal_scale;
  // To the type's own unit: a factor if positive, else minus a divisor.
  int64_t unit_scale = 1;
  // Of a kUnion: it has several branches that are not null, and loads as a record of them.
  bool is_wide = false;
};

// The root is a record. Recursive schemas and arrays of arrays are `invalid`.
Result<AvroNode> ParseAvroSchema(std::string_view json, const SchemaOptions& options);

}  // namespace tarn::formats
