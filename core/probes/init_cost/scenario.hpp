// What one fresh process does and times.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "probes/init_cost/params.hpp"

namespace cudaprobe {

// Notes how long each step of a scenario takes.
class PhaseLog {
 public:
  void time(const std::function<void()>& step);
  const std::vector<double>& seconds() const { return seconds_; }

 private:
  std::vector<double> seconds_;
};

struct ScenarioInput {
  int device;
  std::filesystem::path folder;  // temporary, and shared by the comparisons' processes
  // Is handed the timed step that makes the scenario's last context, and must take it.
  std::function<void(const std::function<void()>&)> with_last_context = [](const auto& create) { create(); };
};

struct Phase {
  std::string name;
  StartupParams params;
};

// The state of the driver's cache of compiled PTX when the process starts. All but `users` are in the folder.
enum class JitCache { users, cold, warm };

struct Scenario {
  std::string name;
  void (*run)(const ScenarioInput&, PhaseLog&);
  std::vector<Phase> phases;  // in the order in which `run` times them
  std::map<std::string, std::string> variables;
  JitCache cache = JitCache::users;
  // Runs once beforehand, in a process of its own.
  void (*prepare)(const ScenarioInput&) = nullptr;
  // Whether it uses `with_last_context`, so that its process can stay on as a worker.
  bool can_stay = false;
};

// The steps that every program takes, in the user's own environment.
std::vector<Scenario> basic_scenarios();
// Pairs that differ in one thing that a user can change.
std::vector<Scenario> runtime_comparisons();
std::vector<Scenario> driver_comparisons();

// Through the runtime API, from nothing to the end of a first kernel, which is then verified.
void time_first_runtime_kernel(int device, PhaseLog& log);

}  // namespace cudaprobe
