// The keys under which tables lie in the MetaStore. They are part of the stored format.
//
//   table.id                           above every id ever stored
//   table.now/NAME 0 d                 the newest definition, unless the table is dropped
//   table.now/NAME 0 h                 the newest version's time and its last step
//   table.now/NAME 0 s PLACE           a live segment, its deleted rows and when it was modified
//   table.undo/NAME 0 TIME STEP        how to take one step back
//   table.segment/ID                   a segment's place in a file, types and statistics
//   table.inline/ID                    the rows of a segment that has no file
//   table.use/ID PLACE                 a version, of any table, that is retained holds the segment
//   table.garbage/ID                   one such use has ended
//   table.file/NAME                    a file's size and checksums
//   table.file_use/NAME ID             a stored segment lies in the file
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tarn::storage::keys {

inline constexpr std::string_view kNextId = "table.id";
inline constexpr std::string_view kNow = "table.now/";
inline constexpr std::string_view kUndo = "table.undo/";
inline constexpr std::string_view kSegment = "table.segment/";
inline constexpr std::string_view kInline = "table.inline/";
inline constexpr std::string_view kUse = "table.use/";
inline constexpr std::string_view kGarbage = "table.garbage/";
inline constexpr std::string_view kFile = "table.file/";
inline constexpr std::string_view kFileUse = "table.file_use/";

// Numbers are big-endian, so that keys sort by them.
inline std::string With(std::string_view prefix, uint64_t number) {
  std::string key(prefix);
  for (int shift = 56; shift >= 0; shift -= 8) key += static_cast<char>(number >> shift);
  return key;
}

inline std::string Named(std::string_view prefix, std::string_view name) {
  return std::string(prefix).append(name) + '\0';
}

// The number that ends `key`.
inline uint64_t LastNumber(std::string_view key) {
  uint64_t number = 0;
  for (const char byte : key.substr(key.size() - 8))
    number = number << 8 | static_cast<uint8_t>(byte);
  return number;
}

}  // namespace tarn::storage::keys
