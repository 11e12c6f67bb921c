from pathlib import Path

from support.route_table import ANY_MEMBER, OWNER, PUBLIC


def rows(row):
    row("GET", "/", PUBLIC, status=302)
    row("GET", "/healthz", PUBLIC)
    grant = f"grant_type=refresh_token&refresh_token={row.members.token(ANY_MEMBER)}"
    row("POST", "/token", PUBLIC, grant.encode())
    row("GET", "/metrics", OWNER)
    row("GET", "/tarn/v1/routes", OWNER)
    row("POST", "/tarn/v1/clock:advance", OWNER, {"microseconds": 1})
    folder = Path(row.server.data_dir).with_name("backup")
    row("POST", "/tarn/v1/backup", OWNER, {"folder": str(folder)})
