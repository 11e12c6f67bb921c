// What `=`, `<` and GROUP BY mean for values of every type. Unlike Compare, all of it honours the
// collation that a cell's type carries.
#pragma once

#include <optional>
#include <string>

#include "values/column.h"

namespace tarn {

bool IsNan(Cell cell);

// `a = b`: unknown where a NULL decides it, and false for NaN, also inside a STRUCT.
std::optional<bool> Equals(Cell a, Cell b);

// ORDER BY's order. Zero means that the two fall in one group.
int CompareForSorting(Cell a, Cell b);

// Appends bytes that are equal for two cells of one type exactly if they fall in one group.
void AppendGroupKey(std::string& out, Cell cell);

// True if `cell = cell` is true: no part of it is NULL or NaN.
bool EqualsItself(Cell cell);

// An integer that sorts as `value` does: NaN first, and the two zeros together.
int64_t OrderedBits(double value);
double FromOrderedBits(int64_t bits);

}  // namespace tarn
