#include "services/functions/zip.h"

#include <zlib.h>

#include <algorithm>
#include <cstring>

namespace tarn::services {
namespace {

constexpr size_t kMostUnpackedBytes = 500'000'000;
constexpr uint16_t kStored = 0;
constexpr uint16_t kDeflated = 8;
constexpr uint32_t kOwnerMayExecute = 0100 << 16;

// The part that a file's own header and its entry in the directory share.
struct [[gnu::packed]] FileFacts {
  uint16_t version = 20;
  uint16_t flags = 1 << 11;  // the name is UTF-8
  uint16_t method = kStored;
  uint32_t modified = 0x21 << 16;  // 1 January 1980
  uint32_t crc = 0;
  uint32_t packed_size = 0;
  uint32_t size = 0;
  uint16_t name_size = 0;
  uint16_t extra_size = 0;
};

struct [[gnu::packed]] FileHeader {
  uint32_t signature = 0x04034b50;
  FileFacts facts;
};

struct [[gnu::packed]] DirectoryEntry {
  uint32_t signature = 0x02014b50;
  uint16_t made_by = 3 << 8 | 20;  // Unix
  FileFacts facts;
  uint16_t comment_size = 0;
  uint32_t disk_and_kind = 0;
  uint32_t attributes = 0100644U << 16;
  uint32_t header_offset = 0;
};

struct [[gnu::packed]] DirectoryEnd {
  uint32_t signature = 0x06054b50;
  uint32_t disks = 0;
  uint16_t entries_here = 0;
  uint16_t entries = 0;
  uint32_t size = 0;
  uint32_t offset = 0;
  uint16_t comment_size = 0;
};

Error Damaged() { return Invalid("The function's source is not a valid ZIP archive"); }

Result<std::string_view> Range(std::string_view archive, size_t offset, size_t size) {
  if (offset > archive.size() || size > archive.size() - offset) return Damaged();
  return archive.substr(offset, size);
}

template <typename Record>
Result<Record> Read(std::string_view archive, size_t offset) {
  TARN_TRY(const std::string_view bytes, Range(archive, offset, sizeof(Record)));
  Record record;
  std::memcpy(&record, bytes.data(), bytes.size());
  if (record.signature != Record().signature) return Damaged();
  return record;
}

template <typename Record>
void Write(std::string& out, const Record& record) {
  out.append(reinterpret_cast<const char*>(&record), sizeof record);
}

uint32_t Crc(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

Result<std::string> Unpack(std::string_view packed, const FileFacts& facts) {
  std::string bytes(facts.method == kStored ? packed : "");
  if (facts.method == kDeflated) {
    bytes.resize(facts.size);
    z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data())),
                    .avail_in = static_cast<uInt>(packed.size()),
                    .next_out = reinterpret_cast<Bytef*>(bytes.data()),
                    .avail_out = facts.size};
    if (inflateInit2(&stream, -MAX_WBITS) == Z_OK) inflate(&stream, Z_FINISH);
    inflateEnd(&stream);
  }
  if (bytes.size() != facts.size || Crc(bytes) != facts.crc) return Damaged();
  return bytes;
}

bool StaysInside(std::string_view path) {
  return !path.empty() && !path.starts_with('/') && path.find('\0') == std::string_view::npos &&
         std::ranges::count(Split(path, '/'), "..") == 0;
}

}  // namespace

Result<std::vector<ZipEntry>> Unzip(std::string_view archive) {
  TARN_TRY(const auto end, Read<DirectoryEnd>(archive, archive.rfind("PK\5\6")));
  std::vector<ZipEntry> entries;
  size_t total = 0;
  for (size_t i = 0, at = end.offset; i < end.entries; ++i) {
    TARN_TRY(const auto entry, Read<DirectoryEntry>(archive, at));
    const FileFacts facts = entry.facts;
    TARN_TRY(const std::string_view path, Range(archive, at + sizeof entry, facts.name_size));
    at += sizeof entry + facts.name_size + facts.extra_size + entry.comment_size;
    if (!StaysInside(path)) return Invalid("The function's source names a file outside its folder");
    if (path.ends_with('/')) continue;
    total += facts.size;
    if (total > kMostUnpackedBytes) return Invalid("The function's source is over 500 MB unpacked");
    TARN_TRY(const auto header, Read<FileHeader>(archive, entry.header_offset));
    const size_t start =
        entry.header_offset + sizeof header + header.facts.name_size + header.facts.extra_size;
    TARN_TRY(const std::string_view packed, Range(archive, start, facts.packed_size));
    TARN_TRY(std::string bytes, Unpack(packed, facts));
    entries.push_back(
        {std::string(path), std::move(bytes), (entry.attributes & kOwnerMayExecute) != 0});
  }
  return entries;
}

std::string Zip(std::span<const ZipEntry> entries) {
  std::string archive;
  std::string directory;
  for (const auto& [path, bytes, executable] : entries) {
    const auto size = static_cast<uint32_t>(bytes.size());
    DirectoryEntry entry{.facts = {.crc = Crc(bytes),
                                   .packed_size = size,
                                   .size = size,
                                   .name_size = static_cast<uint16_t>(path.size())},
                         .header_offset = static_cast<uint32_t>(archive.size())};
    if (executable) entry.attributes |= kOwnerMayExecute;
    Write(directory, entry);
    directory += path;
    Write(archive, FileHeader{.facts = entry.facts});
    archive.append(path).append(bytes);
  }
  const auto count = static_cast<uint16_t>(entries.size());
  Write(directory, DirectoryEnd{.entries_here = count,
                                .entries = count,
                                .size = static_cast<uint32_t>(directory.size()),
                                .offset = static_cast<uint32_t>(archive.size())});
  return archive + directory;
}

}  // namespace tarn::services
