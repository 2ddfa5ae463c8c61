#!/usr/bin/env bash
# Starts a one-node SLURM on loopback, runs the demo on it, and stops it again.
# Run it as root in a workflow folder. It needs Debian's slurm-wlm and munge, and pulseprint[slurm].
# Further arguments go to Snakemake.
set -euo pipefail

state=$(mktemp -d)
chmod 755 "$state"
node=$(hostname -s)
export SLURM_CONF="$state/slurm.conf"

stop() {
  scancel --user root 2>/dev/null || true
  for pidfile in "$state"/*.pid; do kill "$(cat "$pidfile")" 2>/dev/null || true; done
  echo "SLURM's own logs are in $state"
}
trap stop EXIT

cat >"$SLURM_CONF" <<CONF
ClusterName=pulseprint
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName=$node NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=$(free -m | awk '/^Mem/ {print $2}')
PartitionName=main Nodes=ALL Default=YES State=UP
CONF

mungekey --create --keyfile "$state/munge.key"
munged --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
  --pid-file "$state/munged.pid" --log-file "$state/munged.log" --seed-file "$state/munged.seed"
slurmctld
slurmd -N "$node"
timeout 60 bash -c 'until sinfo --noheader --format %t | grep -qx idle; do sleep 1; done'

# Snakemake clears the SLURM_ variables before it calls srun in a job.
printf '#!/bin/sh\nSLURM_CONF=%q exec %q "$@"\n' "$SLURM_CONF" "$(command -v srun)" >"$state/srun"
chmod +x "$state/srun"
export PATH="$state:$PATH"

# This cluster has no GPU, and no accounting database for sacct to ask.
snakemake all --profile workflow/profiles/slurm --configfile workflow/presets/demo.yaml \
  --set-resources train_network:gpu=0 test_network:gpu=0 \
  --slurm-status-command squeue --slurm-no-account --slurm-init-seconds-before-status-checks 5 "$@"
