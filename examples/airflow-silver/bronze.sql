CREATE OR REPLACE TABLE hives_bronze.weighings AS
SELECT * FROM UNNEST(ARRAY<STRUCT<hive STRING, day STRING, kilos STRING>>[
  ('Linden', '2031-06-01', '41.5'),
  (' linden', '2031-06-01', '41.5'),
  ('linden', '2031-06-02', '42,25'),
  ('CLOVER', '2031-06-01', '38'),
  ('clover', '2031-06-02', '3800'),
  ('clover', 'Tuesday', '39')
])
