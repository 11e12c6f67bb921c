// The columns of a table or a result, with all that BigQuery's TableSchema says of them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "values/type.h"

namespace tarn {

// STRING(L), BYTES(L), NUMERIC(P, S), BIGNUMERIC(P, S). On an ARRAY they apply to the elements.
struct TypeLimits {
  std::optional<int64_t> max_length;
  std::optional<int64_t> precision;
  std::optional<int64_t> scale;

  bool operator==(const TypeLimits&) const = default;
};

struct Field {
  std::string name;
  // The whole type: REPEATED is an ARRAY, and collation is in it.
  Type type;
  bool required = false;
  // Names a managed table's top-level column for life, whatever it is renamed to. Else 0.
  int32_t id = 0;
  TypeLimits limits;
  std::string rounding_mode;  // empty, ROUND_HALF_AWAY_FROM_ZERO or ROUND_HALF_EVEN
  std::string description;
  std::string default_expression;  // SQL
  std::vector<std::string> policy_tags;
  // One for each field of a STRUCT or of an ARRAY's STRUCT elements, in step with `type`.
  std::vector<Field> fields;
};

using Schema = std::vector<Field>;

// A nullable field with `fields` filled in from `type`.
Field MakeField(std::string name, const Type& type);
// Brings `field.type` back in step after `field.fields` changed, at every depth.
void RebuildType(Field& field);
// The position of the field called `name` in any letter case.
std::optional<size_t> FindField(const Schema& schema, std::string_view name);
std::vector<Type> TypesOf(const Schema& schema);

}  // namespace tarn
