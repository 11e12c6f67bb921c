#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/basic_decimal.h>
#include <arrow/util/key_value_metadata.h>

#include <limits>

#include "formats/module/arrow_columns.h"
#include "formats/module/arrow_status.h"
#include "values/cast.h"
#include "values/number/decimal.h"

namespace tarn::formats {
namespace {

using enum TypeKind;
using ArrowType = std::shared_ptr<arrow::DataType>;
using Buffer = std::shared_ptr<arrow::Buffer>;
using Data = std::shared_ptr<arrow::ArrayData>;

constexpr size_t kMostOffset = std::numeric_limits<int32_t>::max();

std::shared_ptr<arrow::Field> ToArrowField(const Field& field, std::string name, ArrowForm form);

ArrowType DecimalType(const Field& field, bool big, ArrowForm form) {
  int32_t precision = big ? 76 : 38;
  int32_t scale = big ? kBigNumericScale : kNumericScale;
  if (form != ArrowForm::kStored && field.limits.precision) {
    precision = static_cast<int32_t>(*field.limits.precision);
    scale = static_cast<int32_t>(field.limits.scale.value_or(0));
  }
  return big ? arrow::decimal256(precision, scale) : arrow::decimal128(precision, scale);
}

ArrowType StructType(const Field& field, const Type& type, ArrowForm form) {
  arrow::FieldVector fields;
  for (const StructField& part : type.fields()) {
    const size_t i = fields.size();
    fields.push_back(
        ToArrowField(i < field.fields.size() ? field.fields[i] : MakeField(part.name, part.type),
                     form == ArrowForm::kStored ? Format("f{}", i) : part.name, form));
  }
  // Parquet has no empty groups.
  if (fields.empty() && form != ArrowForm::kWire)
    fields.push_back(arrow::field("_", arrow::boolean()));
  return arrow::struct_(fields);
}

// `type` is the field's own, or a part of it.
ArrowType ToArrowType(const Field& field, const Type& type, ArrowForm form) {
  switch (type.kind()) {
    case kBool:
      return arrow::boolean();
    case kInt64:
      return arrow::int64();
    case kFloat64:
      return arrow::float64();
    case kNumeric:
    case kBigNumeric:
      return DecimalType(field, type.Is(kBigNumeric), form);
    case kBytes:
      return arrow::binary();
    case kGeography:
      return form == ArrowForm::kWire ? arrow::utf8() : arrow::binary();
    case kDate:
      return arrow::date32();
    case kTime:
      return arrow::time64(arrow::TimeUnit::MICRO);
    case kDatetime:
    case kTimestamp:
      return arrow::timestamp(arrow::TimeUnit::MICRO,
                              type.Is(kTimestamp) && form != ArrowForm::kExport ? "UTC" : "");
    case kInterval:
      if (form == ArrowForm::kStored) return arrow::fixed_size_binary(sizeof(Interval));
      return form == ArrowForm::kWire ? arrow::month_day_nano_interval() : arrow::utf8();
    case kRange: {
      const ArrowType bound = ToArrowType(field, type.element(), form);
      return arrow::struct_({arrow::field("start", bound), arrow::field("end", bound)});
    }
    case kArray:
      return arrow::list(ToArrowType(field, type.element(), form));
    case kStruct:
      return StructType(field, type, form);
    default:
      return arrow::utf8();
  }
}

std::shared_ptr<arrow::Field> ToArrowField(const Field& field, std::string name, ArrowForm form) {
  const auto metadata = std::make_shared<arrow::KeyValueMetadata>();
  if (form == ArrowForm::kStored && field.id != 0) {
    metadata->Append("PARQUET:field_id", std::to_string(field.id));
  }
  const TypeKind kind = (field.type.Is(kArray) ? field.type.element() : field.type).kind();
  if (form == ArrowForm::kWire && (kind == kDatetime || kind == kGeography || kind == kJson ||
                                   kind == kInterval || kind == kRange)) {
    metadata->Append("ARROW:extension:name", "google:sqlType:" + ToLower(KindName(kind)));
    if (kind == kGeography) metadata->Append("ARROW:extension:metadata", R"({"encoding": "WKT"})");
  }
  const bool nullable = form == ArrowForm::kStored || !field.required;
  return arrow::field(std::move(name), ToArrowType(field, field.type, form), nullable,
                      metadata->size() > 0 ? metadata : nullptr);
}

// Points at a column's bytes, and keeps whatever owns them.
class LentBuffer final : public arrow::Buffer {
 public:
  LentBuffer(const Column& column, const void* bytes, size_t size)
      : arrow::Buffer(static_cast<const uint8_t*>(bytes), static_cast<int64_t>(size)),
        owner_(column.owner) {}

 private:
  std::shared_ptr<const void> owner_;
};

Data MakeData(const Column& column, ArrowType type, arrow::BufferVector buffers,
              arrow::ArrayDataVector children = {}) {
  Buffer validity;
  if (column.validity != nullptr) {
    validity = std::make_shared<LentBuffer>(column, column.validity, (column.size + 7) / 8);
  }
  buffers.insert(buffers.begin(), std::move(validity));
  return arrow::ArrayData::Make(std::move(type), static_cast<int64_t>(column.size),
                                std::move(buffers), std::move(children));
}

// A buffer of `convert(row)` for each row that is not NULL.
template <typename T, typename Convert>
Buffer MapRows(const Column& column, Convert convert) {
  std::vector<T> values(column.size);
  for (size_t row = 0; row < column.size; ++row) {
    if (!column.IsNull(row)) values[row] = convert(row);
  }
  return arrow::Buffer::FromVector(std::move(values));
}

Buffer PackBools(const Column& column) {
  std::vector<uint8_t> bits(column.size / 8 + 1);
  for (size_t row = 0; row < column.size; ++row) {
    if (!column.IsNull(row) && column.As<bool>()[row]) bits[row / 8] |= 1 << (row % 8);
  }
  return arrow::Buffer::FromVector(std::move(bits));
}

Column Spelled(const Column& column) {
  ColumnBuilder out(kString, column.size);
  std::string text;
  for (size_t row = 0; row < column.size; ++row, text.clear()) {
    if (!column.IsNull(row)) AppendAsString(text, {column, row});
    column.IsNull(row) ? out.AppendNull() : out.AppendText(text);
  }
  return out.Finish();
}

Result<Data> TextToArrow(const Column& column, const ArrowType& type) {
  if (column.type.Is(kInterval) ||
      (column.type.Is(kGeography) && type->id() == arrow::Type::STRING))
    return TextToArrow(Spelled(column), type);
  const Text* const texts = column.As<Text>();
  std::vector<int32_t> offsets(column.size + 1);
  size_t size = 0;
  for (size_t row = 0; row < column.size; ++row) {
    size += column.IsNull(row) ? 0 : texts[row].size();
    offsets[row + 1] = static_cast<int32_t>(size);
  }
  if (size > kMostOffset) return ValueTooLarge();
  // A short text is copied at a fixed width, which may reach past the end.
  TARN_TRY(const Buffer bytes,
           Unwrap(arrow::AllocateBuffer(static_cast<int64_t>(size + Text::kInlineBytes))));
  uint8_t* const out = bytes->mutable_data();
  for (size_t row = 0; row < column.size; ++row) {
    if (column.IsNull(row)) continue;
    const std::string_view text = texts[row].view();
    text.size() <= Text::kInlineBytes
        ? std::memcpy(out + offsets[row], text.data(), Text::kInlineBytes)
        : std::memcpy(out + offsets[row], text.data(), text.size());
  }
  return MakeData(column, type,
                  {arrow::Buffer::FromVector(std::move(offsets)),
                   arrow::SliceBuffer(bytes, 0, static_cast<int64_t>(size))});
}

Buffer DecimalsToArrow(const Column& column, const arrow::DecimalType& type) {
  if (column.type.Is(kNumeric)) {
    const Int128 unit = kPowersOfTen[kNumericScale - type.scale()];
    return MapRows<Int128>(column, [&](size_t row) {
      const Int128 scaled = column.As<Numeric>()[row].scaled;
      return unit == 1 ? scaled : scaled / unit;
    });
  }
  return MapRows<std::array<uint64_t, 4>>(column, [&](size_t row) {
    const arrow::BasicDecimal256 value(BigNumeric::FromStored(column.TextAt(row)).words);
    return value.ReduceScaleBy(kBigNumericScale - type.scale()).native_endian_array();
  });
}

Result<Data> IntervalsToArrow(const Column& column, const ArrowType& type) {
  bool overflow = false;
  const Buffer values = MapRows<Interval>(column, [&](size_t row) {
    Interval value = column.As<Interval>()[row];
    overflow |= __builtin_mul_overflow(value.micros, 1000, &value.micros);
    return value;
  });
  if (overflow) return Invalid("An INTERVAL's hours are out of range for Arrow");
  return MakeData(column, type, {values});
}

// The children of a RANGE, or of a STRUCT that has none, as Arrow holds them.
std::vector<Column> StructParts(const Column& column) {
  if (!column.children.empty()) return column.children;
  if (column.type.Is(kStruct)) return {Repeat(Value::Null(kBool).cell(), column.size)};
  std::vector<Column> parts;
  for (const auto bound : {&Range::start, &Range::end}) {
    ColumnBuilder out(column.type.element(), column.size);
    for (size_t row = 0; row < column.size; ++row) {
      const auto value = column.IsNull(row) ? std::nullopt : (column.As<Range>()[row].*bound)();
      value ? out.AppendInteger(*value) : out.AppendNull();
    }
    parts.push_back(out.Finish());
  }
  return parts;
}

// A nested `column` must be as a ColumnBuilder leaves it: with its elements in order, and with
// NULL fields in a NULL struct.
Result<Data> ColumnToArrow(const Column& column, const ArrowType& type) {
  switch (type->id()) {
    case arrow::Type::BOOL:
      return MakeData(column, type, {PackBools(column)});
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return TextToArrow(column, type);
    case arrow::Type::DECIMAL128:
    case arrow::Type::DECIMAL256:
      return MakeData(column, type,
                      {DecimalsToArrow(column, static_cast<const arrow::DecimalType&>(*type))});
    case arrow::Type::INTERVAL_MONTH_DAY_NANO:
      return IntervalsToArrow(column, type);
    case arrow::Type::LIST: {
      if (column.children[0].size > kMostOffset) return ValueTooLarge();
      std::vector<int32_t> offsets(column.size + 1);
      for (size_t row = 0; row < column.size; ++row) {
        offsets[row + 1] = offsets[row] + static_cast<int32_t>(column.As<ArrayEntry>()[row].length);
      }
      TARN_TRY(const Data elements, ColumnToArrow(column.children[0], type->field(0)->type()));
      return MakeData(column, type, {arrow::Buffer::FromVector(std::move(offsets))}, {elements});
    }
    case arrow::Type::STRUCT: {
      const std::vector<Column> parts = StructParts(column);
      arrow::ArrayDataVector children(type->num_fields());
      for (int i = 0; i < type->num_fields(); ++i) {
        TARN_TRY(children[i], ColumnToArrow(parts[i], type->field(i)->type()));
      }
      return MakeData(column, type, {}, std::move(children));
    }
    default:
      return MakeData(column, type,
                      {std::make_shared<LentBuffer>(
                          column, column.data, column.size * PhysicalWidth(column.type.kind()))});
  }
}

Column Normalized(const Column& column) {
  if (column.children.empty()) return column;
  ColumnBuilder out(column.type, column.size);
  out.AppendColumn(column);
  return out.Finish();
}

}  // namespace

std::shared_ptr<arrow::Schema> ToArrowSchema(const Schema& schema, ArrowForm form) {
  arrow::FieldVector fields;
  for (const Field& field : schema) {
    std::string name = form == ArrowForm::kStored ? Format("c{}", fields.size()) : field.name;
    fields.push_back(ToArrowField(field, std::move(name), form));
  }
  return arrow::schema(std::move(fields));
}

Result<std::shared_ptr<arrow::RecordBatch>> ToArrow(const Batch& batch,
                                                    const std::shared_ptr<arrow::Schema>& schema) {
  arrow::ArrayDataVector columns(schema->num_fields());
  for (int i = 0; i < schema->num_fields(); ++i) {
    TARN_TRY(columns[i], ColumnToArrow(Normalized(batch.columns[i]), schema->field(i)->type()));
  }
  return arrow::RecordBatch::Make(schema, static_cast<int64_t>(batch.rows), std::move(columns));
}

}  // namespace tarn::formats
