#!/bin/bash
# Checks and benchmarks every GPU in the allocation, then lists the slow and the sick ones. It fails if there are any.
#SBATCH --job-name=cudaprobe
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --no-kill
#SBATCH --time=10

# A folder for each job, so that an old report cannot stand in for a dead node.
out=out/$SLURM_JOB_ID
srun --kill-on-bad-exit=0 cudaprobe doctor --quick -d local --exit-zero -o "$out/{host}-{rank}-health.json" >/dev/null
srun --kill-on-bad-exit=0 cudaprobe bench -d local --exit-zero -o "$out/{host}-{rank}.json" >/dev/null
cudaprobe fleet "$out" --expect-count "$SLURM_NTASKS"
