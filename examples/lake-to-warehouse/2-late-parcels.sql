MERGE carrier.parcels AS known
USING (
  SELECT *, 'Cotmere' AS depot, 'chilled' AS service, TIMESTAMP '2024-10-30 17:40:00' AS collected_at
  FROM UNNEST([
    STRUCT('1030-00007' AS parcel_id, 'damaged' AS state, 900 AS grams),
    ('1030-15000', 'delivered', 4200)])
) AS late
-- The bounds on the table's own column are what confine the statement to one partition.
ON known.collected_at >= '2024-10-30' AND known.collected_at < '2024-10-31'
  AND known.parcel_id = late.parcel_id
WHEN MATCHED THEN
  UPDATE SET state = late.state
WHEN NOT MATCHED THEN
  INSERT (parcel_id, depot, service, state, grams, collected_at)
  VALUES (late.parcel_id, late.depot, late.service, late.state, late.grams, late.collected_at)
