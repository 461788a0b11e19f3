<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="0" failures="0" errors="0" skipped="0">
  <testsuite name="cudaprobe devices" hostname="vm" tests="0" failures="0" errors="0" skipped="0">
  </testsuite>
</testsuites>
