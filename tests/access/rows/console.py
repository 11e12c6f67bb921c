from support.route_table import ANY_MEMBER, PUBLIC


def rows(row):
    for file in ("", "/main.js", "/main.css", "/icon.svg"):
        row("GET", "/console" + file, PUBLIC, status=None if file else 302)
    row("GET", "/tarn/v1/caller", ANY_MEMBER)
    row("GET", "/tarn/v1/functions", ANY_MEMBER)
    row.project.run("CREATE TABLE t (n INT64)")
    table = row.under("/tarn/v1/projects/{project}/datasets/{dataset}", dataset="d", table="t")
    table("GET", "/tables/{table}/versions", "bigquery.dataViewer")
