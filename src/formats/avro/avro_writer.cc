#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/system.h"
#include "formats/avro/avro.h"
#include "formats/bytes.h"
#include "formats/compression.h"
#include "values/cast.h"
#include "values/number/decimal.h"
#include "values/text/utf8.h"
#include "values/time/time_text.h"

namespace tarn::formats {
namespace {

using enum TypeKind;

bool IsLogical(TypeKind kind, AvroForm form) {
  return kind == kTimestamp ? form.logical_timestamps : form.logical_dates;
}

int64_t ScaleOf(const Field& field, TypeKind kind) {
  if (field.limits.precision) return field.limits.scale.value_or(0);
  return kind == kNumeric ? kNumericScale : kBigNumericScale;
}

// The kinds of RANGE whose record a schema has spelled out, which it may do only once.
using DefinedRanges = std::set<TypeKind>;

// `path` makes the names of nested records unique.
Result<Json> RecordSchema(const Schema& fields, const std::string& path, AvroForm form,
                          DefinedRanges& ranges);

Result<Json> RangeSchema(const Type& element, AvroForm form, DefinedRanges& ranges) {
  const std::string name = Format("RANGE_{}", KindName(element.kind()));
  if (!ranges.insert(element.kind()).second) return Json("google.sqlType." + name);
  TARN_TRY(Json record, RecordSchema({MakeField("start", element), MakeField("end", element)}, name,
                                     form, ranges));
  MergePatch(record.get_object(), {{"namespace", "google.sqlType"}, {"sqlType", "RANGE"}});
  return record;
}

// `type` is the field's own, or that of its elements.
Result<Json> ValueSchema(const Field& field, const Type& type, const std::string& path,
                         AvroForm form, DefinedRanges& ranges) {
  const auto annotated = [](const char* base, const char* key, std::string_view value) {
    return Json(JsonObject{{"type", base}, {key, value}});
  };
  const TypeKind kind = type.kind();
  switch (kind) {
    case kBool:
      return Json("boolean");
    case kInt64:
      return Json("long");
    case kFloat64:
      return Json("double");
    case kBytes:
      return Json("bytes");
    case kString:
      return Json("string");
    case kNumeric:
    case kBigNumeric:
      return Json(
          JsonObject{{"type", "bytes"},
                     {"logicalType", "decimal"},
                     {"precision", field.limits.precision.value_or(kind == kNumeric ? 38 : 77)},
                     {"scale", ScaleOf(field, kind)}});
    case kDate:
    case kTime:
    case kDatetime:
    case kTimestamp:
      if (!IsLogical(kind, form)) break;
      if (kind == kDate) return annotated("int", "logicalType", "date");
      if (kind == kDatetime) return annotated("string", "logicalType", "datetime");
      return annotated("long", "logicalType", kind == kTime ? "time-micros" : "timestamp-micros");
    case kRange:
      if (form.ranges) return RangeSchema(type.element(), form, ranges);
      return Invalid("The RANGE column {} cannot be written as Avro", field.name);
    case kArray: {
      TARN_TRY(Json items, ValueSchema(field, type.element(), path, form, ranges));
      return Json(JsonObject{{"type", "array"}, {"items", std::move(items)}});
    }
    case kStruct:
      return RecordSchema(field.fields, path, form, ranges);
    default:
      break;
  }
  return annotated("string", "sqlType", KindName(kind));
}

std::string StandInName(const Schema& fields, size_t position) {
  std::string name = Format("_field_{}", position);
  while (FindField(fields, name)) name += '_';
  return name;
}

bool IsNullable(const Field& field) { return !field.required && !field.type.Is(kArray); }

Result<Json> RecordSchema(const Schema& fields, const std::string& path, AvroForm form,
                          DefinedRanges& ranges) {
  JsonArray members;
  for (const Field& field : fields) {
    const auto allowed = [](char c) { return c == '_' || IsAsciiAlphanumeric(c); };
    const bool plain = !field.name.empty() && !IsAsciiDigit(field.name[0]) &&
                       std::ranges::all_of(field.name, allowed);
    if (!plain && !form.display_names) {
      return Invalid("The name of the column \"{}\" is not one that Avro allows", field.name);
    }
    TARN_TRY(Json type,
             ValueSchema(field, field.type, Format("{}_{}", path, members.size()), form, ranges));
    JsonObject member{{"name", plain ? field.name : StandInName(fields, members.size())}};
    if (form.display_names) member["displayName"] = field.name;
    member["type"] = IsNullable(field) ? Json(JsonArray{"null", std::move(type)}) : std::move(type);
    if (IsNullable(field)) member["default"] = nullptr;
    if (!field.description.empty()) member["doc"] = field.description;
    members.push_back(std::move(member));
  }
  return Json(JsonObject{{"type", "record"}, {"name", path}, {"fields", std::move(members)}});
}

// Big-endian two's complement, in as few bytes as hold it.
Status PutDecimal(std::string& out, Cell cell, int64_t scale) {
  BigNumeric value;
  if (cell.kind() == kNumeric) {
    const Int128 unscaled = cell.As<Numeric>().scaled / kPowersOfTen[kNumericScale - scale];
    value.words.fill(unscaled < 0 ? ~uint64_t{0} : 0);
    std::memcpy(value.words.data(), &unscaled, sizeof unscaled);
  } else if (value = BigNumeric::FromCell(cell); scale < kBigNumericScale) {
    // Read at a larger scale, the same bits are the value with its trailing zeros dropped.
    const std::string_view bits(reinterpret_cast<const char*>(value.words.data()),
                                sizeof value.words);
    TARN_TRY(value, BigNumericFromScaled(bits, static_cast<int>(2 * kBigNumericScale - scale)));
  }
  std::array<char, 32> stored = value.Stored();
  stored[0] ^= '\x80';
  std::string_view bytes(stored.data(), stored.size());
  while (bytes.size() > 1 && bytes[0] == (bytes[1] < 0 ? '\xFF' : '\0')) bytes.remove_prefix(1);
  PutBytes(out, bytes);
  return Ok();
}

Status PutField(std::string& out, const Field& field, AvroForm form, Cell cell);

Status PutRange(std::string& out, AvroForm form, Cell cell) {
  const Field bound = MakeField("bound", cell.type().element());
  for (const std::optional<int64_t> value : {cell.As<Range>().start(), cell.As<Range>().end()}) {
    const int64_t micros = value.value_or(0);
    const Date date{static_cast<int32_t>(micros)};
    const uint64_t validity = value ? 1 : 0;
    const Column lent{bound.type, 1,
                      bound.type.Is(kDate) ? static_cast<const void*>(&date) : &micros, &validity};
    TARN_CHECK(PutField(out, bound, form, {lent, 0}));
  }
  return Ok();
}

Status PutValue(std::string& out, const Field& field, AvroForm form, Cell cell) {
  const TypeKind kind = cell.kind();
  if (kind == kArray) {
    const size_t length = cell.is_null() ? 0 : cell.length();
    if (length > 0) PutInteger(out, static_cast<int64_t>(length));
    for (size_t i = 0; i < length; ++i) TARN_CHECK(PutValue(out, field, form, cell[i]));
    PutInteger(out, 0);
  } else if (cell.is_null()) {
    return Invalid("The column {} holds a NULL where Avro allows none", field.name);
  } else if (kind == kStruct) {
    for (size_t i = 0; i < cell.length(); ++i)
      TARN_CHECK(PutField(out, field.fields[i], form, cell[i]));
  } else if (kind == kRange) {
    return PutRange(out, form, cell);
  } else if (kind == kBool) {
    PutFixed(out, cell.As<bool>());
  } else if (kind == kFloat64) {
    PutFixed(out, cell.As<double>());
  } else if (kind == kNumeric || kind == kBigNumeric) {
    return PutDecimal(out, cell, ScaleOf(field, kind));
  } else if (kind == kString || kind == kBytes || kind == kJson) {
    PutBytes(out, cell.text());
  } else if (kind == kInt64 ||
             ((kind == kDate || kind == kTime || kind == kTimestamp) && IsLogical(kind, form))) {
    PutInteger(out, cell.integer());
  } else if (std::string& text = RowBuffer(); kind == kDatetime || kind == kTimestamp) {
    AppendDatetime(text, Datetime{cell.integer()}, 'T');
    PutBytes(out, kind == kTimestamp ? text += 'Z' : text);
  } else {
    AppendAsString(text, cell);
    PutBytes(out, text);
  }
  return Ok();
}

Status PutField(std::string& out, const Field& field, AvroForm form, Cell cell) {
  if (IsNullable(field)) PutInteger(out, cell.is_null() ? 0 : 1);
  return IsNullable(field) && cell.is_null() ? Ok() : PutValue(out, field, form, cell);
}

std::string EncodeHeader(std::string_view schema, Codec codec, AvroMetadata metadata,
                         std::string_view sync) {
  metadata.emplace_back("avro.schema", schema);
  metadata.emplace_back("avro.codec", codec == Codec::kNone     ? "null"
                                      : codec == Codec::kSnappy ? "snappy"
                                                                : "deflate");
  std::string header(kAvroMagic);
  PutInteger(header, std::ssize(metadata));
  for (const auto& [key, value] : metadata) {
    PutBytes(header, key);
    PutBytes(header, value);
  }
  PutInteger(header, 0);
  return header += sync;
}

std::string EncodeBlock(int64_t count, std::string_view bytes, std::string_view sync) {
  std::string block;
  PutInteger(block, count);
  PutBytes(block, bytes);
  return block += sync;
}

class AvroWriter final : public BatchWriter {
 public:
  AvroWriter(Schema schema, AvroForm form, Codec codec, ByteSink sink)
      : schema_(std::move(schema)), form_(form), codec_(codec), sink_(std::move(sink)) {}

  Status WriteHeader() {
    TARN_TRY(const std::string schema, AvroSchema(schema_, form_));
    return sink_(EncodeHeader(schema, codec_, {}, sync_));
  }

  Status Append(const Batch& batch) override {
    for (size_t row = 0; row < batch.rows; ++row) {
      TARN_CHECK(AppendAvroRow(block_, schema_, form_, batch, row));
      ++rows_;
      if (block_.size() >= kBlockBytes) TARN_CHECK(WriteBlock());
    }
    return Ok();
  }

  Status Finish() override { return rows_ == 0 ? Ok() : WriteBlock(); }

 private:
  static constexpr size_t kBlockBytes = 1 << 20;

  Status WriteBlock() {
    std::string compressed;
    if (codec_ != Codec::kNone) {
      TARN_TRY(compressed, CompressBlock(codec_, block_));
    }
    if (codec_ == Codec::kSnappy) PutFixed(compressed, __builtin_bswap32(Crc32(block_)));
    const std::string out =
        EncodeBlock(std::exchange(rows_, 0), codec_ == Codec::kNone ? block_ : compressed, sync_);
    block_.clear();
    return sink_(out);
  }

  const Schema schema_;
  const AvroForm form_;
  const Codec codec_;
  const ByteSink sink_;
  const std::string sync_ = RandomBytes(kAvroSyncBytes);
  std::string block_;
  int64_t rows_ = 0;
};

}  // namespace

Result<std::string> AvroSchema(const Schema& schema, AvroForm form) {
  DefinedRanges ranges;
  TARN_TRY(const Json record, RecordSchema(schema, "Root", form, ranges));
  return ToText(record);
}

Status AppendAvroRow(std::string& out, const Schema& schema, AvroForm form, const Batch& batch,
                     size_t row) {
  for (size_t i = 0; i < schema.size(); ++i)
    TARN_CHECK(PutField(out, schema[i], form, {batch.columns[i], row}));
  return Ok();
}

Result<std::unique_ptr<BatchWriter>> WriteAvro(Schema schema, AvroForm form, Codec codec,
                                               ByteSink sink) {
  auto writer = std::make_unique<AvroWriter>(std::move(schema), form, codec, std::move(sink));
  TARN_CHECK(writer->WriteHeader());
  return writer;
}

std::string EncodeAvroFile(std::string_view schema, AvroMetadata metadata, int64_t count,
                           std::string_view records) {
  const std::string sync = RandomBytes(kAvroSyncBytes);
  return EncodeHeader(schema, Codec::kNone, std::move(metadata), sync) +
         (count == 0 ? "" : EncodeBlock(count, records, sync));
}

}  // namespace tarn::formats
