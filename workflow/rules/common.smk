# What the rules share. An artifact's `{digest}` stands for its settings, its inputs and its code,
# so whatever changes one of those asks for another file. `plan.inputs` looks the inputs up by it.

import sys

RESULTS = plan.results
WORK = plan.work
LOGS = WORK / "logs"

LOGGED = " >{log:q} 2>&1 || {{ cat {log:q} >&2; exit 1; }}"
JOB = "{sys.executable:q} -m pulseprint.stages.run {output:q}" + LOGGED


wildcard_constraints:
    digest="[0-9a-f]{12}",


resource_scopes:
    gpu="local",  # a cluster shares out its own


onstart:
    plan.prepare()
