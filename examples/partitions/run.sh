#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"

publish buoy-archive US
sql <"$here/tables.sql"

echo "The whole year:"
sql --dry_run 'SELECT MAX(wave_metres), MAX(taken_at) FROM buoys.by_month'
echo "April alone:"
sql --dry_run "SELECT MAX(wave_metres), MAX(taken_at) FROM buoys.by_month
               WHERE taken_at >= '2023-04-01' AND taken_at < '2023-05-01'"
