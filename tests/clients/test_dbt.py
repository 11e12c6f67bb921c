"""Statements and calls of the kinds that dbt makes, through the client library that it uses."""

import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.google_tools import enter_tarn_env

COMMENT = '/* {"app": "dbt", "node_id": "model.harbour.sailings"} */\n\n'

SAILINGS = """
create or replace table `P`.`d`.`sailings`
partition by day cluster by port
OPTIONS(description=\"\"\"Each "sailing".\"\"\", labels=[('team', 'harbour')],
  require_partition_filter=True,
  expiration_timestamp=TIMESTAMP_ADD(CURRENT_TIMESTAMP(), INTERVAL 12 hour))
as (select id, date '2031-05-01' + id as day, 'Oban' as port from unnest([1, 2]) id);
"""
ANY_DAY = "(day is null or day is not null)"


@pytest.fixture
def run(server, project, monkeypatch):
    """Runs a statement as a job, and has the client as `run.client`."""
    from google.cloud import bigquery

    enter_tarn_env(server, monkeypatch, "--project", project.id)
    client = bigquery.Client()
    labels = {"dbt_invocation_id": "4c1d-07"}

    def query(sql):
        config = bigquery.QueryJobConfig(
            use_legacy_sql=False, priority="INTERACTIVE", labels=labels
        )
        job = client.query(COMMENT + sql.replace("`P`", f"`{project.id}`"), config)
        job.result()
        return job

    query.client = client
    return query


def rows(job):
    return sorted(tuple(row) for row in job)


def test_tables_and_views_report_what_they_made(run):
    job = run(SAILINGS)
    assert (job.statement_type, job.total_bytes_processed) == ("CREATE_TABLE_AS_SELECT", 0)
    assert run.client.get_table(job.destination).num_rows == 2
    view = "create or replace view `P`.`d`.`v` OPTIONS() as select 1 as n;"
    assert run(view).statement_type == "CREATE_VIEW"
    listed = [(table.table_id, table.table_type) for table in run.client.list_tables("d")]
    assert listed == [("sailings", "TABLE"), ("v", "VIEW")]
    check = run("select count(*) as failures, count(*) != 0 as should_warn from `P`.`d`.`v`")
    assert run.client.get_table(check.destination).num_rows == 1


def test_an_incremental_merge(run):
    run(SAILINGS)
    job = run("""
        merge into `P`.`d`.`sailings` as DEST
        using (select id, date '2031-05-09' as day, 'Uig' as port from unnest([2, 3]) id) as SOURCE
        on (SOURCE.id = DEST.id) and (DEST.day is null or DEST.day is not null)
        when matched then update set `day` = SOURCE.`day`, `port` = SOURCE.`port`
        when not matched then insert (`id`, `day`, `port`) values (`id`, `day`, `port`)""")
    assert (job.statement_type, job.num_dml_affected_rows) == ("MERGE", 2)
    assert rows(run(f"select id, port from d.sailings where {ANY_DAY}")) == [
        (1, "Oban"),
        (2, "Uig"),
        (3, "Uig"),
    ]


def test_overwriting_partitions_by_a_script_and_by_a_copy(run):
    run(SAILINGS)
    script = run(f"""
        declare replaced array<date>;
        declare latest date default (select max(day) from `P`.`d`.`sailings` where day is not null);
        create or replace table `P`.`d`.`sailings__tmp` partition by day cluster by port
        as (select 7 as id, latest as day, 'Uig' as port);
        set (replaced) = (
          select as struct array_agg(distinct date(day) IGNORE NULLS) from `P`.`d`.`sailings__tmp`);
        merge into `P`.`d`.`sailings` as DEST
        using (select * from `P`.`d`.`sailings__tmp`) as SOURCE
        on FALSE
        when not matched by source and date(DEST.day) in unnest(replaced)
          and (DEST.day is null or DEST.day is not null) then delete
        when not matched then insert (`id`, `day`, `port`) values (`id`, `day`, `port`);
        update `P`.`d`.`sailings__tmp` set id = 8 where {ANY_DAY};""")
    assert script.statement_type == "SCRIPT"
    assert rows(run(f"select id from d.sailings where {ANY_DAY}")) == [(1,), (7,)]

    from google.cloud.bigquery import CopyJobConfig

    config = CopyJobConfig(write_disposition="WRITE_TRUNCATE")
    run.client.copy_table(
        "d.sailings__tmp$20310503", "d.sailings$20310503", job_config=config
    ).result()
    run("drop table if exists `P`.`d`.`sailings__tmp`")
    assert rows(run(f"select id from d.sailings where {ANY_DAY}")) == [(1,), (8,)]


def test_seeds_and_documentation(run):
    from google.cloud.bigquery import LoadJobConfig, SchemaField

    schema = [SchemaField("port", "string"), SchemaField("berths", "int64")]
    config = LoadJobConfig(schema=schema, skip_leading_rows=1, field_delimiter=",")
    seed = io.BytesIO(b"port,berths\r\nOban,3\r\n")
    run.client.load_table_from_file(seed, "d.ports", rewind=True, job_config=config).result()
    run("alter table `P`.`d`.`ports` set OPTIONS()")
    run("alter table `P`.`d`.`ports` add column depth FLOAT64, add column open BOOL")
    table = run.client.get_table("d.ports")
    table.schema = [SchemaField("port", "STRING", description="Its name"), *table.schema[1:]]
    run.client.update_table(table, ["schema"])
    catalogue = run("""
        select t.table_id, t.row_count, t.type, i.table_type, c.ordinal_position, p.description
        from `P`.`d`.__TABLES__ t
        join `P`.`d`.INFORMATION_SCHEMA.TABLES i on i.table_name = t.table_id
        join `P`.`d`.INFORMATION_SCHEMA.COLUMNS c using (table_name)
        join `P`.`d`.INFORMATION_SCHEMA.COLUMN_FIELD_PATHS p using (table_name, column_name)
        where c.is_partitioning_column = 'NO' and p.description is not null""")
    assert rows(catalogue) == [("ports", 1, 1, "BASE TABLE", 1, "Its name")]


def test_grants_clones_and_schemas(run):
    run("create schema if not exists `P`.`marts`")
    run("create table `P`.`d`.`t` as select 1 as n")
    run("create or replace table `P`.`marts`.`t` clone `P`.`d`.`t`")
    run('grant `roles/bigquery.dataViewer` on table `P`.`d`.`t` to "user:ana@example.com"')
    granted = run("""
        select privilege_type, grantee from `P`.`region-us`.INFORMATION_SCHEMA.OBJECT_PRIVILEGES
        where object_schema = "d" and object_name = "t"
          and split(grantee, ':')[offset(1)] != session_user()""")
    assert rows(granted) == [("roles/bigquery.dataViewer", "user:ana@example.com")]
    run.client.delete_dataset("marts", delete_contents=True, not_found_ok=True)


def test_models_build_on_parallel_threads(run):
    models = [f"create or replace table `P`.`d`.`m{n}` as (select {n} as n)" for n in range(8)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(run, models))
    assert rows(run("select sum(n) from `d.m*`")) == [(28,)]
