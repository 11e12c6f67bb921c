// ConformToField: what a column's declaration adds to its type.
#include <algorithm>

#include "values/cast.h"
#include "values/number/decimal.h"
#include "values/row_kernel.h"

namespace tarn {
namespace {

bool HasNulls(const Column& column) {
  if (column.validity == nullptr) return false;
  for (size_t row = 0; row < column.size; ++row) {
    if (column.IsNull(row)) return true;
  }
  return false;
}

// True only if every value stays as it is. It looks at whole buffers, rows under a NULL included,
// so it may say no where Conformer then finds nothing to do.
bool Conforms(const Column& column, const Field& field, bool required) {
  const bool is_array = column.type.Is(TypeKind::kArray);
  if ((required || is_array) && HasNulls(column)) return false;
  if (is_array) return Conforms(column.children[0], field, true);
  for (size_t i = 0; i < field.fields.size(); ++i) {
    if (!Conforms(column.children[i], field.fields[i], field.fields[i].required)) return false;
  }
  return !field.limits.max_length && !field.limits.precision;
}

// Copies the values of one field, changed to fit it.
class Conformer {
 public:
  Conformer(const Field& field, std::string path)
      : field_(field),
        path_(std::move(path)),
        scale_(field.limits.scale.value_or(0)),
        rounding_(RoundingFromName(field.rounding_mode).value_or(Rounding::kHalfAwayFromZero)) {
    for (const Field& child : field.fields) children_.emplace_back(child, path_ + "." + child.name);
    if (!field.limits.precision) return;
    largest_ = std::string(*field.limits.precision - scale_, '9') + "." + std::string(scale_, '9');
    const Result<BigNumeric> highest = ParseBigNumeric(largest_);
    if (highest.ok()) bounds_.emplace(*ParseBigNumeric("-" + largest_), *highest);
  }

  Status Append(ColumnBuilder& out, Cell cell) const {
    if (cell.kind() == TypeKind::kArray) return AppendArray(out, cell);
    if (!cell.is_null()) return AppendValue(out, cell);
    if (field_.required) return QueryError("Required field {} cannot be null", path_);
    out.AppendNull();
    return Ok();
  }

 private:
  Status AppendArray(ColumnBuilder& out, Cell array) const {
    for (size_t i = 0; !array.is_null() && i < array.length(); ++i) {
      if (array[i].is_null()) {
        return QueryError("Array cannot have a null element; error in writing field {}", path_);
      }
      TARN_CHECK(AppendValue(out.child(0), array[i]));
    }
    out.CloseNested();
    return Ok();
  }

  Status AppendValue(ColumnBuilder& out, Cell cell) const {
    if (cell.kind() == TypeKind::kStruct) {
      for (size_t i = 0; i < children_.size(); ++i) {
        TARN_CHECK(children_[i].Append(out.child(i), cell[i]));
      }
      out.CloseNested();
      return Ok();
    }
    if (field_.limits.precision) {
      return cell.kind() == TypeKind::kNumeric ? AppendRounded(out, cell.As<Numeric>())
                                               : AppendRounded(out, BigNumeric::FromCell(cell));
    }
    if (field_.limits.max_length) TARN_CHECK(CheckLength(cell));
    out.AppendCell(cell);
    return Ok();
  }

  Status CheckLength(Cell cell) const {
    const int64_t most = *field_.limits.max_length;
    const std::string_view text = cell.text();
    int64_t length = std::ssize(text);
    if (length > most && cell.kind() == TypeKind::kString) {
      length = std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
    }
    if (length <= most) return Ok();
    return QueryError("Field {}: {}({}) has maximum length {} but got a value with length {}",
                      path_, KindName(cell.kind()), most, most, length);
  }

  bool InBounds(Numeric value) const {
    const int64_t digits = *field_.limits.precision - scale_ + kNumericScale;
    return digits >= std::ssize(kPowersOfTen) ||
           Magnitude(value.scaled) < static_cast<Uint128>(kPowersOfTen[digits]);
  }
  bool InBounds(BigNumeric value) const {
    return !bounds_ || (value >= bounds_->first && value <= bounds_->second);
  }

  template <typename Decimal>
  Status AppendRounded(ColumnBuilder& out, Decimal value) const {
    const Result<Decimal> rounded = Round(value, scale_, rounding_);
    if (rounded.ok() && InBounds(*rounded)) return row_kernel::Write(out, *rounded);
    const std::string largest = bounds_ ? ToString(bounds_->second) : largest_;
    return QueryError(
        "Field {0}: {1}({2}, {3}) has precision {2} and scale {3} but got a value that is not in "
        "range of [-{4}, {4}]",
        path_, KindName(out.type().kind()), *field_.limits.precision, scale_, largest);
  }

  const Field& field_;
  std::string path_;
  int64_t scale_;
  Rounding rounding_;
  std::string largest_;
  std::optional<std::pair<BigNumeric, BigNumeric>> bounds_;
  std::vector<Conformer> children_;
};

}  // namespace

Result<Column> ConformToField(const Column& column, const Field& field) {
  if (Conforms(column, field, field.required)) return column;
  const Conformer conformer(field, field.name);
  ColumnBuilder out(column.type, column.size);
  for (size_t row = 0; row < column.size; ++row) TARN_CHECK(conformer.Append(out, {column, row}));
  return out.Finish();
}

}  // namespace tarn
