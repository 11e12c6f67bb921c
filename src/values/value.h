// A single owned value: a literal, a parameter, a variable or a statistic. Never used per row.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "values/column.h"

namespace tarn {

// Immutable and cheap to copy: a column of one row.
class Value {
 public:
  Value();  // a NULL INT64
  explicit Value(Cell cell);
  // Requires a column of one row that owns its buffers.
  explicit Value(Column one_row);

  static Value Null(const Type& type);
  static Value Bool(bool value);
  static Value Int64(int64_t value) { return Integer(TypeKind::kInt64, value); }
  static Value Float64(double value);
  static Value String(std::string_view text) { return OfText(TypeKind::kString, text); }
  // An INT64, or a DATE, TIME, DATETIME or TIMESTAMP in its own unit.
  static Value Integer(TypeKind kind, int64_t value);
  // Any type that physical.h holds as Text.
  static Value OfText(const Type& type, std::string_view bytes);
  // An ARRAY of these elements or a STRUCT of these fields.
  static Value Nested(const Type& type, std::span<const Value> parts);

  const Type& type() const { return column_->type; }
  bool is_null() const { return column_->IsNull(0); }
  const Column& column() const { return *column_; }
  // Valid while this Value, or a copy of it, lives.
  Cell cell() const { return {*column_, 0}; }

  // These require !is_null() and the matching type.
  bool boolean() const { return cell().As<bool>(); }
  int64_t integer() const { return cell().integer(); }
  std::string_view text() const { return cell().text(); }

 private:
  std::shared_ptr<const Column> column_;
};

}  // namespace tarn
