<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite package="cudaprobe" id="0" name="cudaprobe devices" timestamp="2026-12-25T10:08:10" hostname="vm" time="0" tests="0" failures="0" errors="0" skipped="0">
    <properties/>
    <system-out></system-out>
    <system-err/>
  </testsuite>
</testsuites>
