// Writing and reading the little-endian bytes of a sketch.
#pragma once

#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tarn::aggregates {

template <typename T>
void Put(std::string& out, const T& value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Its length, and then its items.
template <typename T>
void Put(std::string& out, const std::vector<T>& items) {
  Put(out, static_cast<uint32_t>(items.size()));
  out.append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T));
}

// Each Take reads from the front of `bytes`, and is false if they are too few.
template <typename T>
bool Take(std::string_view& bytes, T& value) {
  if (bytes.size() < sizeof value) return false;
  std::memcpy(&value, bytes.data(), sizeof value);
  bytes.remove_prefix(sizeof value);
  return true;
}

template <typename T>
bool Take(std::string_view& bytes, std::vector<T>& items) {
  uint32_t count = 0;
  if (!Take(bytes, count) || bytes.size() / sizeof(T) < count) return false;
  items.resize(count);
  if (count > 0) std::memcpy(items.data(), bytes.data(), count * sizeof(T));
  bytes.remove_prefix(count * sizeof(T));
  return true;
}

}  // namespace tarn::aggregates
