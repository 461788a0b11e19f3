# shellcheck shell=bash

# Where a preset of CMakePresets.json builds, from the top of the checkout.
build_folder() {
  if [[ $1 == release ]]; then echo build; else echo "build-$1"; fi
}

# build_preset CHECKOUT PRESET [TARGET...]. Needs packages.sh and toolkit.sh.
build_preset() {
  local folder
  folder=$1/$(build_folder "$2")
  if [[ ! -f $folder/build.ninja && ! -f $folder/Makefile ]] || ! is_configured_for_nvcc "$folder"; then
    # The cache of a configuration that failed, or that had another toolkit, would pin its choices.
    rm -rf "$folder/CMakeCache.txt" "$folder/CMakeFiles"
    say "configuring and building; this takes a few minutes on a small machine"
    cmake -S "$1" --preset "$2" --log-level=WARNING
  fi
  cmake --build "$folder" --parallel "$(nproc)" ${3:+--target "${@:3}"}
}
