#include "sql/functions/families.h"
#include "values/array/kernels.h"

namespace tarn::sql {
namespace {

namespace k = array_kernels;

constexpr Function kFunctions[] = {
    {"$offset", "(ARRAY<T>, INT64) -> T", k::Offset, kKeepsCollation},
    {"$ordinal", "(ARRAY<T>, INT64) -> T", k::Ordinal, kKeepsCollation},
    {"$safe_offset", "(ARRAY<T>, INT64) -> T", k::SafeOffset, kKeepsCollation},
    {"$safe_ordinal", "(ARRAY<T>, INT64) -> T", k::SafeOrdinal, kKeepsCollation},
    {"ARRAY_CONCAT", "(ARRAY<T>, ARRAY<T>...) -> ARRAY<T>", k::Concat, kKeepsCollation},
    {"ARRAY_FIRST", "(ARRAY<T>) -> T", k::First, kKeepsCollation},
    {"ARRAY_LAST", "(ARRAY<T>) -> T", k::Last, kKeepsCollation},
    {"ARRAY_LENGTH", "(ARRAY<T>) -> INT64", k::Length, 0, "len($0)"},
    {"ARRAY_REVERSE", "(ARRAY<T>) -> ARRAY<T>", k::Reverse, kKeepsCollation},
    {"ARRAY_SLICE", "(ARRAY<T>, INT64, INT64) -> ARRAY<T>", k::Slice, kKeepsCollation},
    {"ARRAY_TO_STRING", "(ARRAY<STRING>, STRING) -> STRING", k::ToString, kKeepsCollation},
    {"ARRAY_TO_STRING", "(ARRAY<STRING>, STRING, STRING) -> STRING", k::ToString, kKeepsCollation},
    {"ARRAY_TO_STRING", "(ARRAY<BYTES>, BYTES) -> BYTES", k::ToString},
    {"ARRAY_TO_STRING", "(ARRAY<BYTES>, BYTES, BYTES) -> BYTES", k::ToString},
    {"GENERATE_ARRAY", "(INT64, INT64, INT64 = 1) -> ARRAY<INT64>", k::Generate},
    {"GENERATE_ARRAY", "(NUMERIC, NUMERIC, NUMERIC = 1) -> ARRAY<NUMERIC>", k::Generate},
    {"GENERATE_ARRAY", "(BIGNUMERIC, BIGNUMERIC, BIGNUMERIC = 1) -> ARRAY<BIGNUMERIC>",
     k::Generate},
    {"GENERATE_ARRAY", "(FLOAT64, FLOAT64, FLOAT64 = 1) -> ARRAY<FLOAT64>", k::Generate},
};

}  // namespace

std::span<const Function> ArrayFunctions() { return kFunctions; }

}  // namespace tarn::sql
