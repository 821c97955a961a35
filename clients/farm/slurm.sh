#!/bin/bash
# An animation as a Slurm job array. Of N tasks, each renders every Nth frame that is not there yet.
#
#   sbatch --array=0-7 slurm.sh FIRST LAST MODEL FILE [PARAMETER]...
#
# The CPUs read the model, build its BVH, denoise and encode, while the GPU waits. A requeued task
# appends to its log, which would otherwise lose the reason for the requeue.
#
#SBATCH --job-name=photond
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --requeue
#SBATCH --open-mode=append
# shellcheck disable=SC2153
set -u

fail() {
  echo "slurm.sh: $1" >&2
  exit 2
}

whole='^-?(0|[1-9][0-9]{0,8})$'
[[ $# -ge 4 && $1 =~ $whole && $2 =~ $whole && $1 -le $2 ]] ||
  fail "give FIRST LAST MODEL FILE, such as: 1 240 shot.glb 'out/shot.####.exr'"
[[ ${4##*/} =~ \#|%[0-9]{0,3}d ]] || fail "the file's name needs #### for the frame's number"
[[ ${SLURM_ARRAY_TASK_ID-} ]] || fail "submit it with sbatch --array=0-N"
((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN + 1 == SLURM_ARRAY_TASK_COUNT)) ||
  fail "the array must have no gaps, or frames would be left out"

first=$(($1 + SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN))
((first <= $2)) || exit 0
model=$3
[[ $model == /* || ! -e $model ]] || model=./$model # So that no name passes for a parameter.

echo "slurm.sh: attempt $((${SLURM_RESTART_COUNT:-0} + 1)) on $HOSTNAME"
mkdir -p -- "$(dirname -- "$4")"
photonctl render "$model" -o "$4" --frames "$first-$2:$SLURM_ARRAY_TASK_COUNT" \
  --device cuda --strict --skip-existing --report plain "${@:5}"
code=$?

if ((code == 3 || code == 75)) && ((${SLURM_RESTART_COUNT:-0} < 3)); then
  scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
fi
exit "$code"
