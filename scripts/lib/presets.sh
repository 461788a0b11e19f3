# shellcheck shell=bash

# Where a preset of CMakePresets.json builds, from the top of the checkout.
build_folder() {
  if [[ $1 == release ]]; then echo build; else echo "build-$1"; fi
}
