# What every job's rule shares. An artifact's name holds the digest of all that decides it, so
# inputs are ancient(): time stamps never cause a rerun.

import sys

LOG = str(plan.work / "logs/{stage}/{artifact}.log")
SPEC = str(plan.work / "logs/{stage}/{artifact}.json")
LOGGED = " {params.spec:q} >{log:q} 2>&1 || {{ cat {log:q} >&2; exit 1; }}"
JOB = "{sys.executable:q} -m pulseprint.stages.run" + LOGGED
PUBLISH = "{sys.executable:q} -m pulseprint.workflow.publish" + LOGGED

# On one machine, jobs take turns on the GPU unless `--resources gpu=N` says otherwise.
GPUS = int(workflow.local_exec and plan.has_gpu())
if GPUS and "gpu" not in workflow.global_resources:
    workflow.register_resource("gpu", 1)


onstart:
    plan.prepare()
    # The limit on submissions is for clusters. Each finished job leaves it one more timer that
    # wakes the scheduler every second, and over hundreds of jobs that costs most of a core.
    if workflow.local_exec:
        workflow.scheduler.job_rate_limiter = None
