#!/bin/bash
# Benchmarks every GPU in the allocation, then lists the slow and the broken ones. The job fails if there are any.
#SBATCH --job-name=cudaprobe
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --no-kill
#SBATCH --time=10

# A folder for each job, so that an old report cannot stand in for a dead node.
out=out/$SLURM_JOB_ID
srun --kill-on-bad-exit=0 cudaprobe bench -d local --exit-zero -o "$out/{host}-{rank}.json" >/dev/null
cudaprobe fleet "$out" --expect-count "$SLURM_NTASKS"
