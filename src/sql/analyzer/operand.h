// A typed expression, with what the rules of coercion need to know of how it was written.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sql/tree.h"

namespace tarn::sql {

struct Operand {
  enum class Form : uint8_t {
    kComputed,     // has its type for good
    kLiteral,      // 1.5 may become NUMERIC, and '2025-01-01' a DATE
    kParameter,    // a STRING one may become a date or a time
    kNull,         // a bare NULL, or ERROR(): any type, and INT64 if nothing says which
    kEmptyArray,   // a bare []: any ARRAY
    kConstructor,  // an ARRAY or STRUCT with no written type: each of `parts` coerces by itself
    kPart,         // a date part, as an INT64
    kWord,         // any other bare word, as a STRING
  };

  ExprPtr expr;
  SourceLocation at;
  Form form = Form::kComputed;
  // Of a FLOAT64 literal, so that it becomes a decimal without a detour through binary.
  std::string digits;
  std::shared_ptr<const std::vector<Operand>> parts;

  const Type& type() const { return expr->type; }
  bool Is(TypeKind kind) const { return expr->type.Is(kind); }
  bool untyped() const { return form == Form::kNull || form == Form::kEmptyArray; }
  // Its value if that is known without running anything, or nullptr.
  const Value* constant() const {
    const auto* literal = expr->As<Literal>();
    return literal != nullptr ? &literal->value : nullptr;
  }
};

}  // namespace tarn::sql
