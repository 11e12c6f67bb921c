-- TPC-H's query shapes
-- The joins, subqueries and aggregates of the 22 TPC-H queries, on a simpler schema and generator
-- of Tarn's own. Results cannot be compared with published ones. The rows counted are order lines,
-- and money is DECIMAL(38, 9) on both sides.

-- table nations
CREATE TABLE d.nations (nation INT64, nation_name STRING, region INT64)
-- duckdb
SELECT i AS nation, 'nation ' || i AS nation_name, i % 5 AS region FROM range(25) t(i)

-- table regions
CREATE TABLE d.regions (region INT64, region_name STRING)
-- duckdb
SELECT i AS region, 'region ' || i AS region_name FROM range(5) t(i)

-- table suppliers
CREATE TABLE d.suppliers (
  supplier INT64, supplier_name STRING, nation INT64, balance NUMERIC, remark STRING)
-- duckdb
SELECT i AS supplier, 'supplier ' || (1000000 + i) AS supplier_name, pick(i, 0, 25) AS nation,
  (pick(i, 1, 1100000) / 100 - 1000)::DECIMAL(38, 9) AS balance,
  CASE WHEN pick(i, 2, 100) = 0 THEN 'buyers ' || i || ' complain' ELSE 'fine ' || i END AS remark
FROM range($rows // 600) t(i)

-- table customers
CREATE TABLE d.customers (
  customer INT64, customer_name STRING, nation INT64, phone STRING, balance NUMERIC, segment STRING)
-- duckdb
SELECT i AS customer, 'customer ' || (10000000 + i) AS customer_name, pick(i, 3, 25) AS nation,
  (10 + nation) || '-' || (100000000 + pick(i, 4, 899999999)) AS phone,
  (pick(i, 5, 1100000) / 100 - 1000)::DECIMAL(38, 9) AS balance,
  one_of(i, 6, ['cars', 'building', 'furniture', 'machines', 'homes']) AS segment
FROM range($rows // 40) t(i)

-- table parts
CREATE TABLE d.parts (
  part INT64, part_name STRING, brand STRING, kind STRING, size INT64, box STRING)
-- duckdb
SELECT i AS part,
  one_of(i, 7, colours) || ' ' || one_of(i, 8, colours) || ' ' || i AS part_name,
  'brand ' || pick(i, 9, 25) AS brand,
  one_of(i, 10, ['plain', 'small', 'medium', 'large', 'cheap', 'offer']) || ' ' ||
    one_of(i, 11, ['rough', 'plated', 'polished', 'brushed', 'painted']) || ' ' ||
    one_of(i, 12, ['tin', 'nickel', 'brass', 'steel', 'copper']) AS kind,
  1 + pick(i, 13, 50) AS size, 'box ' || pick(i, 14, 40) AS box
FROM range($rows // 30) t(i),
  (SELECT string_split('amber azure black coral cream green ivory khaki lemon lilac mauve navy '
    || 'ochre olive peach plum red rose rust sage sand slate tan teal white', ' ') AS colours)

-- table stock
CREATE TABLE d.stock (part INT64, supplier INT64, available INT64, cost NUMERIC)
-- duckdb
SELECT i // 4 AS part, (part + i % 4 * ($rows // 2400)) % ($rows // 600) AS supplier,
  1 + pick(i, 15, 9999) AS available, (1 + pick(i, 16, 99900) / 100)::DECIMAL(38, 9) AS cost
FROM range($rows // 30 * 4) t(i)

-- table orders
CREATE TABLE d.orders (
  order_id INT64, customer INT64, state STRING, total NUMERIC, ordered DATE, priority STRING,
  remark STRING)
-- duckdb
SELECT i AS order_id, pick(i, 17, $rows // 120) * 3 + pick(i, 18, 2) AS customer,
  CASE WHEN pick(i, 19, 2400) < 1200 THEN 'done' ELSE 'open' END AS state,
  (1000 + pick(i, 20, 40000000) / 100)::DECIMAL(38, 9) AS total,
  DATE '2012-01-01' + pick(i, 19, 2400)::INTEGER AS ordered,
  one_of(i, 21, ['1 urgent', '2 high', '3 medium', '4 low', '5 none']) AS priority,
  one_of(i, 22, ['usual', 'final', 'bold', 'quiet', 'even', 'odd', 'slow', 'special']) || ' order '
    || i || ' with ' || one_of(i, 23, ['deposits', 'ideas', 'accounts', 'requests']) AS remark
FROM range($rows // 4) t(i)

-- table lines
CREATE TABLE d.lines (
  order_id INT64, part INT64, supplier INT64, quantity NUMERIC, price NUMERIC, discount NUMERIC,
  tax NUMERIC, shipped DATE, promised DATE, received DATE, returned STRING, state STRING,
  handover STRING, carrier STRING)
-- duckdb
SELECT i // 4 AS order_id, pick(i, 24, $rows // 30) AS part,
  (part + pick(i, 25, 4) * ($rows // 2400)) % ($rows // 600) AS supplier,
  (1 + pick(i, 26, 50))::DECIMAL(38, 9) AS quantity,
  ((1 + pick(i, 26, 50)) * (9000 + part % 11000) / 100)::DECIMAL(38, 9) AS price,
  (pick(i, 27, 11) / 100)::DECIMAL(38, 9) AS discount,
  (pick(i, 28, 9) / 100)::DECIMAL(38, 9) AS tax,
  DATE '2012-01-02' + (pick(order_id, 19, 2400) + pick(i, 29, 121))::INTEGER AS shipped,
  DATE '2012-01-31' + (pick(order_id, 19, 2400) + pick(i, 30, 61))::INTEGER AS promised,
  shipped + (1 + pick(i, 31, 30))::INTEGER AS received,
  CASE WHEN received < DATE '2015-06-17' THEN one_of(i, 32, ['R', 'A']) ELSE 'N' END AS returned,
  CASE WHEN shipped < DATE '2015-06-17' THEN 'F' ELSE 'O' END AS state,
  one_of(i, 33, ['in person', 'collect', 'none', 'take back']) AS handover,
  one_of(i, 34, ['air', 'express', 'rail', 'ship', 'truck', 'mail', 'barge']) AS carrier
FROM range($rows // 4 * 4) t(i)

-- query 1: pricing summary
SELECT returned, state, SUM(quantity), SUM(price), SUM(price * (1 - discount)),
  SUM(price * (1 - discount) * (1 + tax)), AVG(quantity), AVG(price), AVG(discount), COUNT(*)
FROM d.lines WHERE shipped <= DATE '2018-09-02' GROUP BY returned, state ORDER BY returned, state

-- query 2: cheapest supplier
SELECT s.balance, supplier_name, nation_name, p.part
FROM d.parts AS p JOIN d.stock AS k ON p.part = k.part JOIN d.suppliers AS s USING (supplier)
  JOIN d.nations USING (nation) JOIN d.regions USING (region)
WHERE size = 15 AND kind LIKE '%brass' AND region_name = 'region 3' AND cost = (
  SELECT MIN(cost) FROM d.stock AS other JOIN d.suppliers USING (supplier)
    JOIN d.nations USING (nation) JOIN d.regions USING (region)
  WHERE other.part = p.part AND region_name = 'region 3')
ORDER BY s.balance DESC, nation_name, supplier_name, p.part LIMIT 100

-- query 3: unshipped orders
SELECT order_id, SUM(price * (1 - discount)) AS revenue, ordered
FROM d.customers JOIN d.orders USING (customer) JOIN d.lines USING (order_id)
WHERE segment = 'building' AND ordered < DATE '2015-03-15' AND shipped > DATE '2015-03-15'
GROUP BY order_id, ordered ORDER BY revenue DESC, order_id LIMIT 10

-- query 4: late orders by priority
SELECT priority, COUNT(*) FROM d.orders AS o
WHERE ordered >= DATE '2013-07-01' AND ordered < DATE '2013-10-01'
  AND EXISTS (SELECT 1 FROM d.lines AS l WHERE l.order_id = o.order_id AND promised < received)
GROUP BY priority ORDER BY priority

-- query 5: local suppliers
SELECT nation_name, SUM(price * (1 - discount)) AS revenue
FROM d.customers JOIN d.orders USING (customer) JOIN d.lines USING (order_id)
  JOIN d.suppliers USING (supplier, nation) JOIN d.nations USING (nation)
  JOIN d.regions USING (region)
WHERE region_name = 'region 2' AND ordered >= DATE '2014-01-01' AND ordered < DATE '2015-01-01'
GROUP BY nation_name ORDER BY revenue DESC

-- query 6: discounts given
SELECT SUM(price * discount) FROM d.lines
WHERE shipped >= DATE '2014-01-01' AND shipped < DATE '2015-01-01'
  AND discount BETWEEN 0.05 AND 0.07 AND quantity < 24

-- query 7: trade between two nations
SELECT a.nation_name, b.nation_name, EXTRACT(YEAR FROM shipped), SUM(price * (1 - discount))
FROM d.suppliers AS s JOIN d.lines USING (supplier) JOIN d.orders USING (order_id)
  JOIN d.customers AS c USING (customer)
  JOIN d.nations AS a ON s.nation = a.nation JOIN d.nations AS b ON c.nation = b.nation
WHERE ((a.nation_name = 'nation 6' AND b.nation_name = 'nation 7')
    OR (a.nation_name = 'nation 7' AND b.nation_name = 'nation 6'))
  AND shipped BETWEEN DATE '2015-01-01' AND DATE '2016-12-31'
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3

-- query 8: market share
SELECT EXTRACT(YEAR FROM ordered) AS y,
  SUM(IF(b.nation_name = 'nation 2', price * (1 - discount), 0)) / SUM(price * (1 - discount))
FROM d.parts JOIN d.lines USING (part) JOIN d.suppliers AS s USING (supplier)
  JOIN d.orders USING (order_id) JOIN d.customers AS c USING (customer)
  JOIN d.nations AS a ON c.nation = a.nation JOIN d.regions AS r ON a.region = r.region
  JOIN d.nations AS b ON s.nation = b.nation
WHERE region_name = 'region 1' AND ordered BETWEEN DATE '2015-01-01' AND DATE '2016-12-31'
  AND kind = 'cheap rough steel'
GROUP BY y ORDER BY y

-- query 9: profit by nation
SELECT nation_name, EXTRACT(YEAR FROM ordered) AS y, SUM(price * (1 - discount) - cost * quantity)
FROM d.parts JOIN d.lines USING (part) JOIN d.suppliers USING (supplier)
  JOIN d.stock USING (part, supplier) JOIN d.orders USING (order_id) JOIN d.nations USING (nation)
WHERE part_name LIKE '%green%' GROUP BY nation_name, y ORDER BY nation_name, y DESC

-- query 10: returns
SELECT customer, customer_name, SUM(price * (1 - discount)) AS revenue, balance, nation_name, phone
FROM d.customers JOIN d.orders USING (customer) JOIN d.lines USING (order_id)
  JOIN d.nations USING (nation)
WHERE ordered >= DATE '2013-10-01' AND ordered < DATE '2014-01-01' AND returned = 'R'
GROUP BY customer, customer_name, balance, phone, nation_name
ORDER BY revenue DESC, customer LIMIT 20

-- query 11: important stock
SELECT part, SUM(cost * available) AS worth
FROM d.stock JOIN d.suppliers USING (supplier) JOIN d.nations USING (nation)
WHERE nation_name = 'nation 7' GROUP BY part
HAVING SUM(cost * available) > (
  SELECT SUM(cost * available) * 0.0001
  FROM d.stock JOIN d.suppliers USING (supplier) JOIN d.nations USING (nation)
  WHERE nation_name = 'nation 7')
ORDER BY worth DESC, part LIMIT 1000

-- query 12: carriers and priority
SELECT carrier, SUM(CASE WHEN priority IN ('1 urgent', '2 high') THEN 1 ELSE 0 END),
  SUM(CASE WHEN priority NOT IN ('1 urgent', '2 high') THEN 1 ELSE 0 END)
FROM d.orders JOIN d.lines USING (order_id)
WHERE carrier IN ('mail', 'ship') AND promised < received AND shipped < promised
  AND received >= DATE '2014-01-01' AND received < DATE '2015-01-01'
GROUP BY carrier ORDER BY carrier

-- query 13: orders for each customer
SELECT placed, COUNT(*) AS people FROM (
  SELECT c.customer, COUNT(order_id) AS placed FROM d.customers AS c
  LEFT JOIN d.orders AS o ON c.customer = o.customer AND remark NOT LIKE '%special%requests%'
  GROUP BY c.customer)
GROUP BY placed ORDER BY people DESC, placed DESC

-- query 14: share of offers
SELECT 100 * SUM(IF(kind LIKE 'offer%', price * (1 - discount), 0)) / SUM(price * (1 - discount))
FROM d.lines JOIN d.parts USING (part)
WHERE shipped >= DATE '2015-09-01' AND shipped < DATE '2015-10-01'

-- query 15: top supplier
WITH revenues AS (
  SELECT supplier, SUM(price * (1 - discount)) AS revenue FROM d.lines
  WHERE shipped >= DATE '2016-01-01' AND shipped < DATE '2016-04-01' GROUP BY supplier)
SELECT supplier, supplier_name, revenue FROM d.suppliers JOIN revenues USING (supplier)
WHERE revenue = (SELECT MAX(revenue) FROM revenues) ORDER BY supplier

-- query 16: suppliers for each kind of part
SELECT brand, kind, size, COUNT(DISTINCT supplier) AS sources
FROM d.stock JOIN d.parts USING (part)
WHERE brand <> 'brand 4' AND kind NOT LIKE 'medium polished%'
  AND size IN (49, 14, 23, 45, 19, 3, 36, 9)
  AND supplier NOT IN (SELECT supplier FROM d.suppliers WHERE remark LIKE '%buyers%complain%')
GROUP BY brand, kind, size ORDER BY sources DESC, brand, kind, size LIMIT 1000

-- query 17: small orders
SELECT SUM(price) / 7 FROM d.lines AS l JOIN d.parts AS p ON l.part = p.part
WHERE brand = 'brand 23' AND box = 'box 5'
  AND quantity < (SELECT 0.2 * AVG(quantity) FROM d.lines AS other WHERE other.part = p.part)

-- query 18: large orders
SELECT customer_name, order_id, ordered, total, SUM(quantity)
FROM d.customers JOIN d.orders USING (customer) JOIN d.lines USING (order_id)
WHERE order_id IN (SELECT order_id FROM d.lines GROUP BY order_id HAVING SUM(quantity) > 190)
GROUP BY customer_name, order_id, ordered, total ORDER BY total DESC, order_id LIMIT 100

-- query 19: three kinds of discount
SELECT SUM(price * (1 - discount)) FROM d.lines JOIN d.parts USING (part)
WHERE carrier IN ('air', 'express') AND handover = 'in person' AND (
  (brand = 'brand 12' AND box IN ('box 1', 'box 2', 'box 3', 'box 4')
    AND quantity BETWEEN 1 AND 11 AND size BETWEEN 1 AND 5)
  OR (brand = 'brand 23' AND box IN ('box 11', 'box 12', 'box 13', 'box 14')
    AND quantity BETWEEN 10 AND 20 AND size BETWEEN 1 AND 10)
  OR (brand = 'brand 4' AND box IN ('box 21', 'box 22', 'box 23', 'box 24')
    AND quantity BETWEEN 20 AND 30 AND size BETWEEN 1 AND 15))

-- query 20: surplus parts
SELECT supplier_name FROM d.suppliers JOIN d.nations USING (nation)
WHERE nation_name = 'nation 3' AND supplier IN (
  SELECT supplier FROM d.stock AS k
  WHERE part IN (SELECT part FROM d.parts WHERE part_name LIKE 'olive%') AND available > (
    SELECT 0.5 * SUM(quantity) FROM d.lines AS l
    WHERE l.part = k.part AND l.supplier = k.supplier
      AND shipped >= DATE '2014-01-01' AND shipped < DATE '2015-01-01'))
ORDER BY supplier_name

-- query 21: suppliers who kept orders waiting
SELECT supplier_name, COUNT(*) AS waits
FROM d.suppliers AS s JOIN d.lines AS l ON s.supplier = l.supplier
  JOIN d.orders AS o ON o.order_id = l.order_id JOIN d.nations USING (nation)
WHERE o.state = 'done' AND l.received > l.promised AND nation_name = 'nation 20'
  AND EXISTS (SELECT 1 FROM d.lines AS m WHERE m.order_id = l.order_id AND m.supplier <> l.supplier)
  AND NOT EXISTS (SELECT 1 FROM d.lines AS n
    WHERE n.order_id = l.order_id AND n.supplier <> l.supplier AND n.received > n.promised)
GROUP BY supplier_name ORDER BY waits DESC, supplier_name LIMIT 100

-- query 22: idle customers
SELECT SUBSTR(phone, 1, 2) AS code, COUNT(*), SUM(balance) FROM d.customers AS c
WHERE SUBSTR(phone, 1, 2) IN ('13', '31', '23', '29', '30', '18', '17')
  AND balance > (SELECT AVG(balance) FROM d.customers
    WHERE balance > 0 AND SUBSTR(phone, 1, 2) IN ('13', '31', '23', '29', '30', '18', '17'))
  AND NOT EXISTS (SELECT 1 FROM d.orders AS o WHERE o.customer = c.customer)
GROUP BY code ORDER BY code
