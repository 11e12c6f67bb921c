#include <algorithm>

#include "formats/avro/avro.h"
#include "formats/avro/avro_schema.h"
#include "formats/bytes.h"
#include "formats/compression.h"
#include "formats/convert.h"
#include "values/cast.h"

namespace tarn::formats {
namespace {

using Kind = AvroNode::Kind;

constexpr size_t kBatchBytes = 4 << 20;
constexpr int64_t kLargestHeader = 16 << 20;
constexpr size_t kLargestBlock = 2 * kMaxValueBytes;

Error Damaged() { return Invalid("The Avro data is damaged or ends early."); }

struct Header {
  AvroNode root;
  Codec codec = Codec::kNone;
  std::string sync;
  int64_t size = 0;
};

// The number of items in the next block of an array or a map; 0 after the last.
size_t ItemCount(ByteReader& in) {
  const int64_t count = in.Integer();
  if (count < 0) in.Integer();  // the block's size in bytes
  const uint64_t items = count < 0 ? 0 - static_cast<uint64_t>(count) : count;
  if (items > in.rest().size()) in.Fail();
  return in.ok() ? items : 0;
}

Result<Codec> CodecOf(std::string_view name) {
  if (name == "null") return Codec::kNone;
  if (name == "deflate") return Codec::kDeflate;
  if (name == "snappy") return Codec::kSnappy;
  if (name == "zstandard") return Codec::kZstd;
  return Invalid("The Avro codec {} is not supported: use deflate, snappy or zstandard.", name);
}

Result<Header> ReadHeader(const ReadableFile& file, const SchemaOptions& options) {
  for (int64_t size = 64 << 10; size <= kLargestHeader; size *= 16) {
    TARN_TRY(const std::string bytes, ReadRange(file, 0, std::min(size, file.size())));
    ByteReader in(bytes);
    if (in.Raw(kAvroMagic.size()) != kAvroMagic)
      return Invalid("Input file is not in Avro format.");
    std::string_view schema;
    std::string_view codec = "null";
    for (size_t count = ItemCount(in); count > 0; count = ItemCount(in)) {
      for (size_t i = 0; i < count; ++i) {
        const std::string_view key = in.Bytes();
        const std::string_view value = in.Bytes();
        if (key == "avro.schema") schema = value;
        if (key == "avro.codec") codec = value;
      }
    }
    Header header{.sync = std::string(in.Raw(kAvroSyncBytes))};
    if (!in.ok()) continue;
    header.size = std::ssize(bytes) - std::ssize(in.rest());
    TARN_TRY(header.codec, CodecOf(codec));
    TARN_TRY(header.root, ParseAvroSchema(schema, options));
    return header;
  }
  return Damaged();
}

Result<std::string> Expand(Codec codec, std::string_view bytes) {
  if (codec == Codec::kNone) return std::string(bytes);
  if (codec != Codec::kSnappy) return ExpandBlock(codec, bytes, kLargestBlock);
  ByteReader in(bytes);
  TARN_TRY(std::string block,
           ExpandBlock(codec, in.Raw(bytes.size() - sizeof(uint32_t)), kLargestBlock));
  if (__builtin_bswap32(in.Fixed<uint32_t>()) != Crc32(block)) return Damaged();
  return block;
}

Status AppendBytes(ColumnBuilder& out, const AvroNode& node, std::string_view bytes) {
  if (node.decimal_scale) {
    constexpr size_t kWidest = 32;
    while (bytes.size() > kWidest && bytes[0] == (bytes[1] < 0 ? '\xFF' : '\0'))
      bytes.remove_prefix(1);
    if (bytes.size() > kWidest) return Invalid("A decimal has too many digits.");
    std::array<char, kWidest> reversed{};
    std::ranges::reverse_copy(bytes, reversed.begin());
    return AppendScaled(out, {reversed.data(), std::max<size_t>(bytes.size(), 1)},
                        *node.decimal_scale);
  }
  if (!out.type().Is(TypeKind::kBytes) && !IsValidUtf8(bytes))
    return Invalid("A string is not valid UTF-8.");
  if (!out.type().Is(TypeKind::kBytes) && !out.type().Is(TypeKind::kString))
    return AppendParsed(out, bytes);
  out.AppendText(bytes);
  return Ok();
}

// Decodes values from one block. Running out of bytes shows in the reader, not in the result.
class Decoder {
 public:
  explicit Decoder(std::string_view block) : in_(block) {}

  const ByteReader& in() const { return in_; }

  Status Decode(const AvroNode& node, ColumnBuilder& out) {
    switch (node.kind) {
      case Kind::kNull:
        out.AppendNull();
        return Ok();
      case Kind::kBoolean:
        out.Append(in_.Fixed<char>() != 0);
        return Ok();
      case Kind::kInteger:
        return AppendInUnits(out, in_.Integer(), node.unit_scale);
      case Kind::kFloat:
        out.Append(double{in_.Fixed<float>()});
        return Ok();
      case Kind::kDouble:
        out.Append(in_.Fixed<double>());
        return Ok();
      case Kind::kBytes:
      case Kind::kFixed:
        return AppendBytes(out, node, node.kind == Kind::kFixed ? in_.Raw(node.size) : in_.Bytes());
      case Kind::kEnum: {
        const auto index = static_cast<size_t>(in_.Integer());
        if (index >= node.symbols.size()) return Damaged();
        out.AppendText(node.symbols[index]);
        return Ok();
      }
      case Kind::kArray:
      case Kind::kMap:
        return DecodeItems(node.parts[0], out);
      case Kind::kRecord:
        return DecodeRecord(node, out);
      default:
        return DecodeUnion(node, out);
    }
  }

 private:
  Status DecodeItems(const AvroNode& item, ColumnBuilder& out) {
    for (size_t count = ItemCount(in_); count > 0; count = ItemCount(in_)) {
      const size_t before = in_.rest().size();
      for (size_t i = 0; i < count && in_.ok(); ++i) {
        TARN_CHECK(Decode(item, out.child(0)));
        if (i % 4096 == 4095 && out.MemoryBytes() > 4 * kMaxValueBytes) return ValueTooLarge();
      }
      // Items that take no bytes would let a small file fill any memory.
      if (in_.rest().size() == before) return Damaged();
    }
    out.CloseNested();
    return Ok();
  }

  Status DecodeRecord(const AvroNode& record, ColumnBuilder& out) {
    size_t position = 0;
    for (const AvroNode& part : record.parts) {
      if (part.kind == Kind::kNull) continue;
      if (const Status read = Decode(part, out.child(position++)); !read.ok()) [[unlikely]] {
        return Invalid("Field {}: {}", part.field.name, read.error().message);
      }
    }
    out.CloseNested();
    return Ok();
  }

  Status DecodeUnion(const AvroNode& node, ColumnBuilder& out) {
    const auto index = static_cast<size_t>(in_.Integer());
    if (index >= node.parts.size()) return Damaged();
    const AvroNode& chosen = node.parts[index];
    if (chosen.kind == Kind::kNull || !node.is_wide) return Decode(chosen, out);
    size_t position = 0;
    for (const AvroNode& branch : node.parts) {
      if (branch.kind == Kind::kNull) continue;
      TARN_CHECK(Decode(&branch == &chosen ? chosen : null_, out.child(position++)));
    }
    out.CloseNested();
    return Ok();
  }

  ByteReader in_;
  const AvroNode null_;
};

struct Block {
  int64_t rows = 0;
  std::string bytes;
};

Result<Block> ReadBlock(const ReadableFile& file, const Header& header, int64_t& offset) {
  constexpr int64_t kTwoIntegers = 20;
  TARN_TRY(const std::string head,
           ReadRange(file, offset, std::min(kTwoIntegers, file.size() - offset)));
  ByteReader in(head);
  Block block{.rows = in.Integer()};
  const int64_t size = in.Integer();
  offset += std::ssize(head) - std::ssize(in.rest());
  const int64_t room = file.size() - offset - std::ssize(header.sync);
  if (!in.ok() || block.rows < 0 || size < 0 || size > room) return Damaged();
  if (std::cmp_greater(size, kLargestBlock))
    return Invalid("An Avro block is larger than {} MB.", kLargestBlock >> 20);
  TARN_TRY(const std::string stored, ReadRange(file, offset, size + std::ssize(header.sync)));
  offset += std::ssize(stored);
  if (!stored.ends_with(header.sync)) return Damaged();
  TARN_TRY(block.bytes, Expand(header.codec, std::string_view(stored).substr(0, size)));
  if (block.rows > std::ssize(block.bytes)) return Damaged();
  return block;
}

}  // namespace

Result<Schema> DescribeAvro(const ReadableFile& file, const SchemaOptions& options) {
  TARN_TRY(Header header, ReadHeader(file, options));
  return std::move(header.root.field.fields);
}

Status ReadAvro(const ReadableFile& file, const SchemaOptions& options, const BatchSink& sink) {
  TARN_TRY(const Header header, ReadHeader(file, options));
  ColumnBuilder rows(header.root.field.type);
  const auto flush = [&] {
    Column batch = rows.Finish();
    return batch.size == 0 ? Ok() : sink({batch.size, std::move(batch.children)});
  };
  for (int64_t offset = header.size; offset < file.size();) {
    TARN_TRY(const Block block, ReadBlock(file, header, offset));
    Decoder decoder(block.bytes);
    for (int64_t row = 0; row < block.rows; ++row) {
      const Status decoded = decoder.Decode(header.root, rows);
      if (!decoder.in().ok()) return Damaged();
      TARN_CHECK(decoded);
      if (row % 256 == 0 && rows.MemoryBytes() >= kBatchBytes) TARN_CHECK(flush());
    }
    if (!decoder.in().finished()) return Damaged();
  }
  return flush();
}

}  // namespace tarn::formats
