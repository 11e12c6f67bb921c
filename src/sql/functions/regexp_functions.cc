#include "sql/functions/collation_check.h"
#include "sql/functions/families.h"
#include "values/text/kernels.h"

namespace tarn::sql {
namespace {

namespace k = text_kernels;

Status CheckGroups(std::span<const CheckedArgument> arguments, Type& result) {
  TARN_CHECK(RefuseCollation(arguments, result));
  const Value* pattern = arguments[1].constant;
  if (pattern == nullptr || pattern->is_null()) {
    return QueryError("The regular expression of REGEXP_EXTRACT_GROUPS must be a non-NULL literal");
  }
  TARN_TRY(result, k::RegexpGroupsType(*pattern));
  return Ok();
}

constexpr Function kFunctions[] = {
    {"REGEXP_CONTAINS", "(STRING, STRING) -> BOOL", k::RegexpContains, 0, "", RefuseCollation},
    {"REGEXP_CONTAINS", "(BYTES, BYTES) -> BOOL", k::RegexpContains},
    {"REGEXP_EXTRACT REGEXP_SUBSTR", "(STRING, STRING, INT64 = 1, INT64 = 1) -> STRING",
     k::RegexpExtract, 0, "", RefuseCollation},
    {"REGEXP_EXTRACT REGEXP_SUBSTR", "(BYTES, BYTES, INT64 = 1, INT64 = 1) -> BYTES",
     k::RegexpExtract},
    {"REGEXP_EXTRACT_ALL", "(STRING, STRING) -> ARRAY<STRING>", k::RegexpExtractAll, 0, "",
     RefuseCollation},
    {"REGEXP_EXTRACT_ALL", "(BYTES, BYTES) -> ARRAY<BYTES>", k::RegexpExtractAll},
    {"REGEXP_EXTRACT_GROUPS", "(STRING, const STRING) -> STRUCT<part STRING>",
     k::RegexpExtractGroups, 0, "", CheckGroups},
    {"REGEXP_EXTRACT_GROUPS", "(BYTES, const BYTES) -> STRUCT<part BYTES>", k::RegexpExtractGroups,
     0, "", CheckGroups},
    {"REGEXP_INSTR", "(STRING, STRING, INT64 = 1, INT64 = 1, INT64 = 0) -> INT64", k::RegexpInstr,
     0, "", RefuseCollation},
    {"REGEXP_INSTR", "(BYTES, BYTES, INT64 = 1, INT64 = 1, INT64 = 0) -> INT64", k::RegexpInstr},
    {"REGEXP_REPLACE", "(STRING, STRING, STRING) -> STRING", k::RegexpReplace, 0, "",
     RefuseCollation},
    {"REGEXP_REPLACE", "(BYTES, BYTES, BYTES) -> BYTES", k::RegexpReplace},
};

}  // namespace

std::span<const Function> RegexpFunctions() { return kFunctions; }

}  // namespace tarn::sql
