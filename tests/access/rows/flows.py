"""Dataflow and Composer. No job or environment exists, since that would start an engine."""

from support.route_table import OWNER

VIEWER, DEVELOPER = "dataflow.viewer", "dataflow.developer"


def rows(row):
    project = row.under("/v1b3/projects/{project}", id="missing")
    project("GET", "/jobs:aggregated", VIEWER)
    project("POST", "/locations/{location}/jobs:run", OWNER, {}, status=400)
    for jobs in (project.under("/jobs"), project.under("/locations/{location}/jobs")):
        jobs("POST", "", DEVELOPER, {}, status=400)
        jobs("GET", "", VIEWER)
        for route in ("/{id}", "/{id}/metrics", "/{id}/messages"):
            jobs("GET", route, VIEWER, status=404)
        jobs("PUT", "/{id}", DEVELOPER, {}, status=404)

    place = row.under("/v1/projects/{project}/locations/{location}", id="missing")
    place("GET", "/operations/{id}", "composer.user", status=404)
    environments = place.under("/environments")
    environments("POST", "", OWNER, {}, status=400)
    environments("GET", "", "composer.user")
    environments("GET", "/{id}", "composer.user", status=404)
    environments("PATCH", "/{id}", OWNER, {}, status=404)
    environments("DELETE", "/{id}", "composer.admin", status=404)
    for verb in ("getLogin", "executeAirflowCommand", "pollAirflowCommand", "stopAirflowCommand"):
        environments("POST", f"/{{id}}:{verb}", OWNER, {}, status=404)
