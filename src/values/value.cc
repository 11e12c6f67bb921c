#include "values/value.h"

#include "values/column_builder.h"

namespace tarn {
namespace {

template <typename Fill>
Value Build(const Type& type, Fill fill) {
  ColumnBuilder out(type, 1);
  fill(out);
  return Value(out.Finish());
}

}  // namespace

Value::Value() {
  static const Value null = Null(TypeKind::kInt64);
  column_ = null.column_;
}

Value::Value(Cell cell) : Value(Repeat(cell, 1)) {}
Value::Value(Column one_row) : column_(std::make_shared<const Column>(std::move(one_row))) {}

Value Value::Null(const Type& type) {
  return Build(type, [](ColumnBuilder& out) { out.AppendNull(); });
}

Value Value::Bool(bool value) {
  return Build(TypeKind::kBool, [&](ColumnBuilder& out) { out.Append(value); });
}

Value Value::Float64(double value) {
  return Build(TypeKind::kFloat64, [&](ColumnBuilder& out) { out.Append(value); });
}

Value Value::Integer(TypeKind kind, int64_t value) {
  return Build(kind, [&](ColumnBuilder& out) { out.AppendInteger(value); });
}

Value Value::OfText(const Type& type, std::string_view bytes) {
  return Build(type, [&](ColumnBuilder& out) { out.AppendText(bytes); });
}

Value Value::Nested(const Type& type, std::span<const Value> parts) {
  return Build(type, [&](ColumnBuilder& out) {
    for (size_t i = 0; i < parts.size(); ++i) {
      out.child(type.Is(TypeKind::kArray) ? 0 : i).AppendCell(parts[i].cell());
    }
    out.CloseNested();
  });
}

}  // namespace tarn
