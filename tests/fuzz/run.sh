#!/usr/bin/env bash
# Usage: tests/fuzz/run.sh model|dim|plan|npy|names|devices|workload|variant|ops|values SECONDS. Findings land in build/fuzz/.
set -euo pipefail
cd "$(dirname "$0")/../.."
make build/tools/.ready build/fuzz/build.ninja PRESET=fuzz
build/env/bin/cmake --build build/fuzz --target "fuzz_$1"

seeds=build/fuzz/corpus/$1
mkdir -p "$seeds"
case $1 in
  model) cp tests/formats/v1/model.onnx "$seeds" ;;
  dim) printf 'Max(ceiling(0.5*h), (a + b)//2 %% 3) - floor(n/2)**2' >"$seeds/expression" ;;
  plan) cp tests/formats/v1/splits/manifest.json "$seeds" && printf 'h.0=0;h.1.up=1;head=2' >"$seeds/olive" ;;
  npy) printf '\x93NUMPY\1\0\x39\0%s' "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 1),}abcd" >"$seeds/array" ;;
  names) printf 'h.0, x:float[1,n]\nh.1.up,y' >"$seeds/edges" ;;
  devices) printf '8GB@3,1.5MiB,20 kB@1e-3' >"$seeds/list" ;;
  workload) printf 'batch_size=2,sequence_length=128, past_sequence_length=4000000' >"$seeds/sizes" && printf 'prompt:sequence_length=9' >"$seeds/named" ;;
  variant) printf 'long:n=64,c=true\nshort: n = 1' >"$seeds/pair" ;;
  ops) printf '| Op | Runs |\n| "matmul" | Yes (int8) |\n- com.microsoft.Gelu, Add # all\nh.0' >"$seeds/table" ;;
  values) printf '[[480, 640], [-1, 2e3]]' >"$seeds/list" && printf '1.5Gbit' >"$seeds/link" && printf 'QNN:a=b,c=d' >"$seeds/provider" ;;
esac
"build/fuzz/bin/fuzz_$1" "$seeds" -max_total_time="$2" -timeout=10 -artifact_prefix=build/fuzz/
