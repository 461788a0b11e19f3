#!/usr/bin/env bash
# Builds the fuzzer and runs each harness, or those named, for two minutes. FUZZ_SECONDS changes the time.
#
#   scripts/fuzz.sh [HARNESS...]
#
# Each corpus grows in build-fuzz/corpus/. An input that fails is saved in build-fuzz/findings/.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."
scripts/setup.sh --preset fuzz cudaprobe-fuzz increment_cubin

# seed_texts FOLDER TEXT...: one file for each text, with its backslash escapes expanded.
seed_texts() {
  local number
  for ((number = 2; number <= $#; ++number)); do printf '%b' "${!number}" >"$1/seed-$number"; done
}

seed() {
  case $1 in
    sizes) seed_texts "$2" '1.5 GiB' '2^26' '1e6,1KiB..1GB' '16x16,32..1024' '64x4x2' '500ms' 'pinned,all' ;;
    formulas)
      seed_texts "$2" 'dim3(cdiv(n, 4*blockDim.x), 2)' 'n%3==1 && !zero ? min(most, 1<<20) : ~least/-1' \
        '48KiB+sizeof(float)*0x10u' '16x16,32..64,max(1e3,n)'
      ;;
    arguments)
      seed_texts "$2" 'a0=f32:-1..1:64x4\na1=0x1F,64M\nac=0.5f\nae=1,2,3,4\nytable=iota' \
        'DTILE=8,16\nmX,Y\niTILEx2\nb16x16,32x8\ns640x480\ng4x4\nh1KiB\nt8\ncsm_90a' \
        'ad=u64:fill=7:16\naf=zeros\nag=null\nah=true\naa=random:1e6' \
        'pT=8,16\nbT*T\ngcdiv(b,T)\nwT<16\nh4*blockDim.x\nka=sum\nad=rising=4*b:b+1'
      ;;
    npy) seed_texts "$2" "\x93NUMPY\x01\x00\x38\x00{'descr': '<f4', 'fortran_order': False, 'shape': (2,1)}12345678" ;;
    cubin) cp build-fuzz/tests/increment.cubin "$2" ;;
    captures) cp tests/data/capture-1/*.capture "$2" ;;
    declarations)
      cp examples/kernels/*.cu tests/data/kernels/* tests/data/increment.ptx "$2"
      seed_texts "$2" 'void ops::negate<__half, 4>(__half*, int)' 'float4 const (*) [64][3]'
      ;;
    reports) cp examples/*.json tests/data/schema-1/*.json tests/data/doctor/*.json "$2" ;;
    rules) seed_texts "$2" 'tolerance 3% # all\ntolerance launch/* = 10%\nstrict' \
      'min memcpy/h2d/bytes=256MiB/memory=pinned = 40 GB/s\nmax launch/round-trip = 12us' ;;
  esac
}

(($# > 0)) || set -- sizes formulas arguments npy cubin captures declarations reports rules
status=0
for harness; do
  corpus=build-fuzz/corpus/$harness
  mkdir -p "$corpus" build-fuzz/findings
  seed "$harness" "$corpus"
  CUDAPROBE_HARNESS=$harness build-fuzz/cudaprobe-fuzz "$corpus" -max_total_time="${FUZZ_SECONDS:-120}" -timeout=20 \
    -artifact_prefix="build-fuzz/findings/$harness-" -len_control=100 -print_final_stats=1 || status=1
done
exit "$status"
