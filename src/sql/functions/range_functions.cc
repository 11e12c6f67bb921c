#include "sql/functions/families.h"
#include "values/time/kernels.h"

namespace tarn::sql {
namespace {

namespace k = time_kernels;

constexpr Function kFunctions[] = {
    {"RANGE", "(DATE, DATE) -> RANGE<DATE>", k::MakeRange},
    {"RANGE", "(DATETIME, DATETIME) -> RANGE<DATETIME>", k::MakeRange},
    {"RANGE", "(TIMESTAMP, TIMESTAMP) -> RANGE<TIMESTAMP>", k::MakeRange},
    {"RANGE_START", "(RANGE<T>) -> T", k::RangeStart},
    {"RANGE_END", "(RANGE<T>) -> T", k::RangeEnd},
    {"RANGE_CONTAINS", "(RANGE<T>, RANGE<T>) -> BOOL", k::RangeContains},
    {"RANGE_CONTAINS", "(RANGE<T>, T) -> BOOL", k::RangeContains},
    {"RANGE_OVERLAPS", "(RANGE<T>, RANGE<T>) -> BOOL", k::RangeOverlaps},
    {"RANGE_INTERSECT", "(RANGE<T>, RANGE<T>) -> RANGE<T>", k::RangeIntersect},
    {"GENERATE_RANGE_ARRAY", "(RANGE<T>, INTERVAL, BOOL = TRUE) -> ARRAY<RANGE<T>>",
     k::GenerateRangeArray},
};

}  // namespace

std::span<const Function> RangeFunctions() { return kFunctions; }

}  // namespace tarn::sql
