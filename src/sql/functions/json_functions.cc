#include "sql/functions/families.h"
#include "values/json/kernels.h"
#include "values/json/path.h"

namespace tarn::sql {
namespace {

namespace k = json_kernels;

using Arguments = std::span<const CheckedArgument>;
using enum JsonPathSyntax;

template <JsonPathSyntax kSyntax>
Status CheckPath(Arguments arguments, Type& /*result*/) {
  const Value* path = arguments[1].constant;
  if (path == nullptr || path->is_null()) return Ok();
  return JsonPath::Parse(path->text(), kSyntax).status();
}

Status CheckPairs(Arguments pairs, std::string_view first) {
  bool paired = pairs.size() % 2 == 0;
  for (size_t i = 0; i < pairs.size(); i += 2) {
    const Value* constant = pairs[i].constant;
    paired &= pairs[i].type.Is(TypeKind::kString) || (constant != nullptr && constant->is_null());
  }
  if (paired) return Ok();
  return QueryError("No matching signature: expected pairs of a STRING {} and a value", first);
}

Status CheckMembers(Arguments arguments, Type& /*result*/) { return CheckPairs(arguments, "key"); }

Status CheckEdits(Arguments arguments, Type& /*result*/) {
  return CheckPairs(arguments.subspan(1, arguments.size() - 2), "JSONPath");
}

constexpr Function kFunctions[] = {
    {"$json_element", "(JSON, INT64) -> JSON", k::Element},
    {"$json_member", "(JSON, STRING) -> JSON", k::Member},
    {"BOOL", "(JSON) -> BOOL", k::Bool},
    {"FLOAT64", "(JSON, wide_number_mode => STRING = 'round') -> FLOAT64", k::Float64},
    {"INT64", "(JSON) -> INT64", k::Int64},
    {"JSON_ARRAY", "(ANY...) -> JSON", k::Array},
    {"JSON_ARRAY_APPEND", "(JSON, STRING, ANY, ANY..., append_each_element => BOOL = TRUE) -> JSON",
     k::ArrayAppend, 0, "", CheckEdits},
    {"JSON_ARRAY_INSERT", "(JSON, STRING, ANY, ANY..., insert_each_element => BOOL = TRUE) -> JSON",
     k::ArrayInsert, 0, "", CheckEdits},
    {"JSON_EXTRACT", "(STRING, STRING) -> STRING", k::LegacyQuery, 0, "", CheckPath<kLegacy>},
    {"JSON_EXTRACT", "(JSON, STRING) -> JSON", k::LegacyQuery, 0, "", CheckPath<kLegacy>},
    {"JSON_EXTRACT_ARRAY", "(STRING, STRING = '$') -> ARRAY<STRING>", k::LegacyQueryArray, 0, "",
     CheckPath<kLegacy>},
    {"JSON_EXTRACT_ARRAY", "(JSON, STRING = '$') -> ARRAY<JSON>", k::LegacyQueryArray, 0, "",
     CheckPath<kLegacy>},
    {"JSON_EXTRACT_SCALAR", "(STRING, STRING = '$') -> STRING", k::LegacyScalar, 0, "",
     CheckPath<kLegacy>},
    {"JSON_EXTRACT_SCALAR", "(JSON, STRING = '$') -> STRING", k::LegacyScalar, 0, "",
     CheckPath<kLegacy>},
    {"JSON_EXTRACT_STRING_ARRAY", "(STRING, STRING = '$') -> ARRAY<STRING>", k::LegacyScalarArray,
     0, "", CheckPath<kLegacy>},
    {"JSON_EXTRACT_STRING_ARRAY", "(JSON, STRING = '$') -> ARRAY<STRING>", k::LegacyScalarArray, 0,
     "", CheckPath<kLegacy>},
    {"JSON_FLATTEN", "(JSON) -> ARRAY<JSON>", k::Flatten},
    {"JSON_KEYS", "(JSON, max_depth: INT64 = NULL, mode => STRING = 'strict') -> ARRAY<STRING>",
     k::Keys},
    {"JSON_OBJECT", "() -> JSON", k::Object},
    {"JSON_OBJECT", "(STRING, ANY, ANY...) -> JSON", k::Object, 0, "", CheckMembers},
    {"JSON_OBJECT", "(ARRAY<STRING>, ARRAY<T>) -> JSON", k::ObjectOfArrays},
    {"JSON_QUERY", "(STRING, STRING) -> STRING", k::Query, 0, "", CheckPath<kStandard>},
    {"JSON_QUERY", "(JSON, STRING) -> JSON", k::Query, 0, "", CheckPath<kWithMode>},
    {"JSON_QUERY_ARRAY", "(STRING, STRING = '$') -> ARRAY<STRING>", k::QueryArray, 0, "",
     CheckPath<kStandard>},
    {"JSON_QUERY_ARRAY", "(JSON, STRING = '$') -> ARRAY<JSON>", k::QueryArray, 0, "",
     CheckPath<kStandard>},
    {"JSON_REMOVE", "(JSON, STRING, STRING...) -> JSON", k::Remove},
    {"JSON_SET", "(JSON, STRING, ANY, ANY..., create_if_missing => BOOL = TRUE) -> JSON", k::Set, 0,
     "", CheckEdits},
    {"JSON_STRIP_NULLS",
     "(JSON, STRING = '$', include_arrays => BOOL = TRUE, remove_empty => BOOL = FALSE) -> JSON",
     k::StripNulls, 0, "", CheckPath<kEditing>},
    {"JSON_TYPE", "(JSON) -> STRING", k::TypeName},
    {"JSON_VALUE", "(STRING, STRING = '$') -> STRING", k::Scalar, 0, "", CheckPath<kStandard>},
    {"JSON_VALUE", "(JSON, STRING = '$') -> STRING", k::Scalar, 0, "", CheckPath<kStandard>},
    {"JSON_VALUE_ARRAY", "(STRING, STRING = '$') -> ARRAY<STRING>", k::ScalarArray, 0, "",
     CheckPath<kStandard>},
    {"JSON_VALUE_ARRAY", "(JSON, STRING = '$') -> ARRAY<STRING>", k::ScalarArray, 0, "",
     CheckPath<kStandard>},
    {"LAX_BOOL", "(JSON) -> BOOL", k::LaxBool},
    {"LAX_FLOAT64", "(JSON) -> FLOAT64", k::LaxFloat64},
    {"LAX_INT64", "(JSON) -> INT64", k::LaxInt64},
    {"LAX_STRING", "(JSON) -> STRING", k::LaxString},
    {"PARSE_JSON", "(STRING, wide_number_mode => STRING = 'exact') -> JSON", k::Parse},
    {"STRING", "(JSON) -> STRING", k::String},
    {"TO_JSON", "(ANY, stringify_wide_numbers => BOOL = FALSE) -> JSON", k::ToJson},
    {"TO_JSON_STRING", "(ANY, BOOL = FALSE) -> STRING", k::ToJsonString},
};

}  // namespace

std::span<const Function> JsonFunctions() { return kFunctions; }

}  // namespace tarn::sql
