#include "sql/functions/aggregate_row.h"
#include "sql/functions/families.h"
#include "values/geography/kernels.h"

namespace tarn::sql {
namespace {

namespace k = geography_kernels;

constexpr std::string_view kBounds =
    "(GEOGRAPHY) -> STRUCT<xmin FLOAT64, ymin FLOAT64, xmax FLOAT64, ymax FLOAT64>";

constexpr Function kFunctions[] = {
    {"ST_GEOGPOINT", "(FLOAT64, FLOAT64) -> GEOGRAPHY", k::GeogPoint},
    {"ST_MAKELINE", "(GEOGRAPHY, GEOGRAPHY) -> GEOGRAPHY", k::MakeLine},
    {"ST_MAKELINE", "(ARRAY<GEOGRAPHY>) -> GEOGRAPHY", k::MakeLine},
    {"ST_MAKEPOLYGON", "(GEOGRAPHY) -> GEOGRAPHY", k::MakePolygon},
    {"ST_MAKEPOLYGON", "(GEOGRAPHY, ARRAY<GEOGRAPHY>) -> GEOGRAPHY", k::MakePolygon},
    {"ST_MAKEPOLYGONORIENTED", "(ARRAY<GEOGRAPHY>) -> GEOGRAPHY", k::MakePolygonOriented},
    {"ST_GEOGFROM", "(STRING) -> GEOGRAPHY", k::GeogFrom},
    {"ST_GEOGFROM", "(BYTES) -> GEOGRAPHY", k::GeogFrom},
    {"ST_GEOGFROMTEXT",
     "(STRING, oriented: BOOL = FALSE, planar => BOOL = FALSE, make_valid => BOOL = FALSE) -> "
     "GEOGRAPHY",
     k::GeogFromText},
    {"ST_GEOGFROMWKB",
     "(BYTES, oriented: BOOL = FALSE, planar => BOOL = FALSE, make_valid => BOOL = FALSE) -> "
     "GEOGRAPHY",
     k::GeogFromWkb},
    {"ST_GEOGFROMWKB",
     "(STRING, oriented: BOOL = FALSE, planar => BOOL = FALSE, make_valid => BOOL = FALSE) -> "
     "GEOGRAPHY",
     k::GeogFromWkb},
    {"ST_GEOGFROMGEOJSON", "(STRING, make_valid => BOOL = FALSE) -> GEOGRAPHY", k::GeogFromGeoJson},
    {"ST_GEOGPOINTFROMGEOHASH", "(STRING) -> GEOGRAPHY", k::GeogPointFromGeohash},
    {"ST_ASBINARY", "(GEOGRAPHY) -> BYTES", k::AsBinary},
    {"ST_ASTEXT", "(GEOGRAPHY) -> STRING", k::AsText},
    {"ST_ASGEOJSON", "(GEOGRAPHY) -> STRING", k::AsGeoJson},
    {"ST_GEOHASH", "(GEOGRAPHY, INT64 = 20) -> STRING", k::Geohash},
    {"S2_CELLIDFROMPOINT", "(GEOGRAPHY, level: INT64 = 30) -> INT64", k::CellIdFromPoint},
    {"S2_COVERINGCELLIDS",
     "(GEOGRAPHY, min_level: INT64 = 0, max_level: INT64 = 30, max_cells: INT64 = 8, buffer: "
     "FLOAT64 = 0) -> ARRAY<INT64>",
     k::CoveringCellIds},

    {"ST_X", "(GEOGRAPHY) -> FLOAT64", k::X},
    {"ST_Y", "(GEOGRAPHY) -> FLOAT64", k::Y},
    {"ST_DIMENSION", "(GEOGRAPHY) -> INT64", k::Dimension},
    {"ST_GEOMETRYTYPE", "(GEOGRAPHY) -> STRING", k::GeometryType},
    {"ST_ISEMPTY", "(GEOGRAPHY) -> BOOL", k::IsEmpty},
    {"ST_ISCOLLECTION", "(GEOGRAPHY) -> BOOL", k::IsCollection},
    {"ST_ISCLOSED", "(GEOGRAPHY) -> BOOL", k::IsClosed},
    {"ST_ISRING", "(GEOGRAPHY) -> BOOL", k::IsRing},
    {"ST_NUMPOINTS ST_NPOINTS", "(GEOGRAPHY) -> INT64", k::NumPoints},
    {"ST_NUMGEOMETRIES", "(GEOGRAPHY) -> INT64", k::NumGeometries},
    {"ST_DUMP", "(GEOGRAPHY, INT64 = -1) -> ARRAY<GEOGRAPHY>", k::Dump},
    {"ST_POINTN", "(GEOGRAPHY, INT64) -> GEOGRAPHY", k::PointN},
    {"ST_STARTPOINT", "(GEOGRAPHY) -> GEOGRAPHY", k::StartPoint},
    {"ST_ENDPOINT", "(GEOGRAPHY) -> GEOGRAPHY", k::EndPoint},
    {"ST_EXTERIORRING", "(GEOGRAPHY) -> GEOGRAPHY", k::ExteriorRing},
    {"ST_INTERIORRINGS", "(GEOGRAPHY) -> ARRAY<GEOGRAPHY>", k::InteriorRings},

    {"ST_CONTAINS", "(GEOGRAPHY, GEOGRAPHY) -> BOOL", k::Contains},
    {"ST_WITHIN", "(GEOGRAPHY, GEOGRAPHY) -> BOOL", k::Within},
    {"ST_COVERS", "(GEOGRAPHY, GEOGRAPHY) -> BOOL", k::Covers},
    {"ST_COVEREDBY", "(GEOGRAPHY, GEOGRAPHY) -> BOOL", k::CoveredBy},
    {"ST_EQUALS", "(GEOGRAPHY, GEOGRAPHY) -> BOOL", k::Equals},
    {"ST_TOUCHES", "(GEOGRAPHY, GEOGRAPHY) -> BOOL", k::Touches},
    {"ST_INTERSECTS", "(GEOGRAPHY, GEOGRAPHY) -> BOOL", k::Intersects},
    {"ST_DISJOINT", "(GEOGRAPHY, GEOGRAPHY) -> BOOL", k::Disjoint},
    {"ST_DWITHIN", "(GEOGRAPHY, GEOGRAPHY, FLOAT64, use_spheroid: BOOL = FALSE) -> BOOL",
     k::DWithin},
    {"ST_HAUSDORFFDWITHIN", "(GEOGRAPHY, GEOGRAPHY, FLOAT64, directed => BOOL = FALSE) -> BOOL",
     k::HausdorffDWithin},
    {"ST_INTERSECTSBOX", "(GEOGRAPHY, FLOAT64, FLOAT64, FLOAT64, FLOAT64) -> BOOL",
     k::IntersectsBox},

    {"ST_AREA", "(GEOGRAPHY, use_spheroid: BOOL = FALSE) -> FLOAT64", k::Area},
    {"ST_LENGTH", "(GEOGRAPHY, use_spheroid: BOOL = FALSE) -> FLOAT64", k::Length},
    {"ST_PERIMETER", "(GEOGRAPHY, use_spheroid: BOOL = FALSE) -> FLOAT64", k::Perimeter},
    {"ST_DISTANCE", "(GEOGRAPHY, GEOGRAPHY, use_spheroid: BOOL = FALSE) -> FLOAT64", k::Distance},
    {"ST_MAXDISTANCE", "(GEOGRAPHY, GEOGRAPHY, use_spheroid: BOOL = FALSE) -> FLOAT64",
     k::MaxDistance},
    {"ST_HAUSDORFFDISTANCE", "(GEOGRAPHY, GEOGRAPHY, directed => BOOL = FALSE) -> FLOAT64",
     k::HausdorffDistance},
    {"ST_ANGLE", "(GEOGRAPHY, GEOGRAPHY, GEOGRAPHY) -> FLOAT64", k::Angle},
    {"ST_AZIMUTH", "(GEOGRAPHY, GEOGRAPHY) -> FLOAT64", k::Azimuth},
    {"ST_BOUNDINGBOX", kBounds, k::BoundingBox},
    {"ST_LINELOCATEPOINT", "(GEOGRAPHY, GEOGRAPHY) -> FLOAT64", k::LineLocatePoint},

    {"ST_UNION", "(GEOGRAPHY, GEOGRAPHY) -> GEOGRAPHY", k::Union},
    {"ST_UNION", "(ARRAY<GEOGRAPHY>) -> GEOGRAPHY", k::Union},
    {"ST_INTERSECTION", "(GEOGRAPHY, GEOGRAPHY) -> GEOGRAPHY", k::Intersection},
    {"ST_DIFFERENCE", "(GEOGRAPHY, GEOGRAPHY) -> GEOGRAPHY", k::Difference},
    {"ST_BOUNDARY", "(GEOGRAPHY) -> GEOGRAPHY", k::Boundary},
    {"ST_CENTROID", "(GEOGRAPHY) -> GEOGRAPHY", k::Centroid},
    {"ST_CLOSESTPOINT", "(GEOGRAPHY, GEOGRAPHY, use_spheroid: BOOL = FALSE) -> GEOGRAPHY",
     k::ClosestPoint},
    {"ST_CONVEXHULL", "(GEOGRAPHY) -> GEOGRAPHY", k::ConvexHull},
    {"ST_BUFFER",
     "(GEOGRAPHY, FLOAT64, num_seg_quarter_circle: FLOAT64 = 8, use_spheroid => BOOL = FALSE, "
     "endcap => STRING = 'ROUND', side => STRING = 'BOTH') -> GEOGRAPHY",
     k::Buffer},
    {"ST_BUFFERWITHTOLERANCE",
     "(GEOGRAPHY, FLOAT64, tolerance_meters: FLOAT64, use_spheroid => BOOL = FALSE, endcap => "
     "STRING = 'ROUND', side => STRING = 'BOTH') -> GEOGRAPHY",
     k::BufferWithTolerance},
    {"ST_SIMPLIFY", "(GEOGRAPHY, FLOAT64) -> GEOGRAPHY", k::Simplify},
    {"ST_SNAPTOGRID", "(GEOGRAPHY, FLOAT64) -> GEOGRAPHY", k::SnapToGrid},
    {"ST_LINEINTERPOLATEPOINT", "(GEOGRAPHY, FLOAT64) -> GEOGRAPHY", k::LineInterpolatePoint},
    {"ST_LINESUBSTRING", "(GEOGRAPHY, FLOAT64, FLOAT64) -> GEOGRAPHY", k::LineSubstring},

    AggregateRow("ST_UNION_AGG", "(GEOGRAPHY) -> GEOGRAPHY", k::kUnionAgg, 0),
    AggregateRow("ST_CENTROID_AGG", "(GEOGRAPHY) -> GEOGRAPHY", k::kCentroidAgg, 0),
    AggregateRow("ST_EXTENT", kBounds, k::kExtent, 0),
};

}  // namespace

std::span<const Function> GeographyFunctions() { return kFunctions; }

}  // namespace tarn::sql
