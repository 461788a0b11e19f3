#!/bin/bash
# A Slurm prolog that drains the node if a GPU is sick or missing. In slurm.conf: Prolog=/etc/slurm/prolog.sh
# A prolog has no PATH, so name the programs in full.
cudaprobe=${CUDAPROBE:-/usr/local/bin/cudaprobe}
scontrol=${SCONTROL:-/usr/bin/scontrol}
gpus=8

# Slurm sets it to the job's GPUs, and the count is of the whole node's.
unset CUDA_VISIBLE_DEVICES
verdict=$("$cudaprobe" doctor --quick --expect-count "$gpus" --timeout 10) && exit 0

"$scontrol" update NodeName="$SLURMD_NODENAME" State=DRAIN Reason="cudaprobe ${verdict:-did not run}"
# Slurm then requeues the job.
exit 1
