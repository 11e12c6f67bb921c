DECLARE before_the_mistake TIMESTAMP DEFAULT CURRENT_TIMESTAMP();

UPDATE carrier.parcels SET state = 'lost' WHERE DATE(collected_at) = '2024-11-01';

-- One statement cannot read a table at two instants, so the past is copied out first.
CREATE TEMP TABLE earlier AS
SELECT parcel_id, state
FROM carrier.parcels FOR SYSTEM_TIME AS OF before_the_mistake
WHERE DATE(collected_at) = '2024-11-01';

UPDATE carrier.parcels AS parcel
SET state = earlier.state
FROM earlier
WHERE DATE(parcel.collected_at) = '2024-11-01' AND parcel.parcel_id = earlier.parcel_id;

CALL BQ.REFRESH_MATERIALIZED_VIEW('carrier.daily_totals');
