#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"

publish library-exports europe-north1
bq mk --location=europe-north1 --dataset library_raw

bq load --replace --skip_leading_rows=1 --autodetect \
  library_raw.books 'gs://library-exports/books/*.csv'
bq load --replace --skip_leading_rows=1 \
  library_raw.loans 'gs://library-exports/loans/*.csv' \
  loan_id:STRING,card:STRING,book_id:STRING,state:STRING

sql <<'SQL'
SELECT FORMAT('%T', state) AS spelling, COUNT(*) AS lines, COUNT(DISTINCT loan_id) AS loans
FROM library_raw.loans
GROUP BY spelling
ORDER BY lines DESC
SQL
