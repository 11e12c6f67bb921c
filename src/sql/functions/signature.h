// A function's signature, parsed from the notation that function.h describes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/functions/function.h"

namespace tarn::sql {

// The types that a parameter takes, or that a result has.
struct TypePattern {
  enum class Kind : uint8_t { kExact, kVariable, kAny, kArray, kRange, kStruct, kPart, kWord };
  static constexpr size_t kVariables = 2;  // T and U

  Kind kind = Kind::kExact;
  Type type;            // of kExact
  size_t variable = 0;  // of kVariable
  // Of an ARRAY, RANGE or STRUCT that holds a variable or ANY; any other is kExact.
  std::vector<TypePattern> parts;
  std::string field_name;  // as a part of a STRUCT

  std::string ToString() const;
};

struct Signature {
  struct Parameter {
    TypePattern pattern;
    std::string name;  // empty: by position only
    bool named_only = false;
    bool constant = false;
    bool repeated = false;
    // As a literal, not yet coerced to `pattern`. A PART's is its INT64 and a WORD's its STRING.
    std::optional<Value> default_value;
  };

  std::vector<Parameter> parameters;
  TypePattern result;

  // True if parameters `index` and `index + 1` take one `INTERVAL n PART` argument.
  bool TakesIntervalAt(size_t index) const;
  // The parameters as an error lists them: "STRING, INT64, [INT64]".
  std::string DescribeParameters() const;
};

Result<Signature> ParseSignature(std::string_view text);

// The signature of a row of the catalogue, parsed on first use. Thread-safe.
const Signature& SignatureOf(const Function& function);

}  // namespace tarn::sql
