// The kernels of the geography functions.
#pragma once

#include "values/aggregate/aggregate_kernel.h"
#include "values/kernel.h"

namespace tarn::geography_kernels {

using Signature = Result<Column>(const KernelCall& call);

// Making, reading and writing.
Signature GeogPoint, MakeLine, MakePolygon, MakePolygonOriented;
Signature GeogFrom, GeogFromText, GeogFromWkb, GeogFromGeoJson, GeogPointFromGeohash;
Signature AsBinary, AsText, AsGeoJson, Geohash, CellIdFromPoint, CoveringCellIds;

// Parts.
Signature X, Y, Dimension, GeometryType, IsEmpty, IsCollection, IsClosed, IsRing;
Signature NumPoints, NumGeometries, Dump, PointN, StartPoint, EndPoint, ExteriorRing, InteriorRings;

// Predicates.
Signature Contains, Within, Covers, CoveredBy, Equals, Touches, Intersects, Disjoint;
Signature DWithin, HausdorffDWithin, IntersectsBox;

// Measures.
Signature Area, Length, Perimeter, Distance, MaxDistance, HausdorffDistance, Angle, Azimuth;
Signature BoundingBox, LineLocatePoint;

// Transformations.
Signature Union, Intersection, Difference, Boundary, Centroid, ClosestPoint, ConvexHull;
Signature Buffer, BufferWithTolerance, Simplify, SnapToGrid, LineInterpolatePoint, LineSubstring;

// Of a window function.
Signature ClusterDbscan;

extern const AggregateKernel kUnionAgg;
extern const AggregateKernel kCentroidAgg;
extern const AggregateKernel kExtent;

}  // namespace tarn::geography_kernels
