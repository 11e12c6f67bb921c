CREATE OR REPLACE TABLE ferry_bronze.crossings AS
SELECT * FROM UNNEST(ARRAY<STRUCT<id STRING, route STRING, sailed STRING, passengers STRING>>[
  ('1', ' north ', '2031-04-05 07:30', '112'),
  ('2', 'NORTH', '05/04/2031 09:30', '87'),
  ('2', 'NORTH', '05/04/2031 09:30', '87'),
  ('3', 'island', '2031-04-05 10:15', ''),
  ('4', 'Island', 'fog', '40'),
  ('five', 'north', '2031-04-05 12:30', '63')
])
