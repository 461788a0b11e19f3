// One run of the user's program with our library in it.
#pragma once

#include <string>
#include <vector>

#include "io/files.hpp"
#include "launch_spec/injection.hpp"
#include "probes/sweep/capture/program_process.hpp"

namespace cudaprobe {

struct InjectedRun {
  int wait_status = 0;
  std::vector<ProcessLog> logs;  // of each process that started CUDA
};

class Injector {
 public:
  // Throws an error that names the cause if the library could not be injected.
  Injector(const std::vector<std::string>& command, bool runs_twice);

  InjectedRun run(InjectionOrder order);

 private:
  TemporaryFolder folder_;
  ProgramRunner runner_;
};

}  // namespace cudaprobe
