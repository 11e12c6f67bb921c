SELECT depot, SUM(grams) / 1000 AS kilograms
FROM carrier.parcels
WHERE collected_at >= '2024-10-31' AND collected_at < '2024-11-01'
GROUP BY depot
ORDER BY depot
