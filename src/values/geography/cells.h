// Names for places: S2 cell ids and geohashes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "values/geography/shape.h"

namespace tarn::geo {

inline constexpr int kFinestLevel = 30;

uint64_t CellIdAt(const Vec& point, int level = kFinestLevel);

struct CoveringOptions {
  int min_level;
  int max_level;
  size_t max_cells;  // passed only where `min_level` or the cube's faces force it
  double buffer;     // an angle
};

// Cells, in order, that hold every place within `buffer` of the shape.
Result<std::vector<uint64_t>> Covering(const Shape& shape, const CoveringOptions& options);

std::string Geohash(Coordinates point, int length);
// The middle of a geohash's box.
Result<Coordinates> GeohashCentre(std::string_view geohash);

}  // namespace tarn::geo
