#!/usr/bin/env bash
# Installs what is missing, builds build/cudaprobe and runs `cudaprobe bench`. Arguments go to cudaprobe instead.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cudaprobe=$root/build/cudaprobe

# By the hardware, not the driver: a GPU with a broken driver needs the diagnosis.
has_nvidia_hardware() {
  local device
  for device in /sys/bus/pci/devices/*; do
    [[ -r $device/vendor && $(<"$device/vendor") == 0x10de && $(<"$device/class") == 0x03* ]] && return
  done
  # Containers, WSL and Jetson boards may not show the GPU on a PCI bus.
  [[ -e /dev/nvidiactl || -e /usr/lib/wsl/lib/libcuda.so.1 || -e /dev/nvgpu ]]
}

"$root/scripts/setup.sh" cudaprobe

(($# == 0)) || exec "$cudaprobe" "$@"
if has_nvidia_hardware || "$cudaprobe" devices >/dev/null 2>&1; then
  exec "$cudaprobe" bench
fi

cat <<TEXT
This machine has no NVIDIA GPU, so nothing is measured here.
Below is a RECORDED run from an H200: cudaprobe report examples/h200.json

TEXT
"$cudaprobe" report --quiet "$root/examples/h200.json"
cat <<TEXT

The figures above were recorded on an H200, not measured on this machine.
This needs no GPU, and runs here now: cudaprobe sweep examples/kernels/saxpy.cu --size 1e7 --dry-run --arch sm_90

TEXT
cd "$root"
exec "$cudaprobe" sweep examples/kernels/saxpy.cu --size 1e7 --dry-run --arch sm_90
