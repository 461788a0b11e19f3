// The parent's side of untimed runs.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "run/supervisor.hpp"
#include "tune/replay/requests.hpp"

namespace cudaprobe {

// It ends the sweep only if it comes while results are being timed.
struct ReferenceFailed : Error {
  ReferenceFailed(const std::string& id, const CaseFailure& failure);
  CaseFailure cause;
};

// While it lives, the supervisor prepares each worker with the kernel and the reference, so that the sampler rejects
// every output that differs from it.
class KernelRunner {
 public:
  KernelRunner(Supervisor& supervisor, const DeviceInfo& device, PrepareKernelRequest setup);
  KernelRunner(const KernelRunner&) = delete;
  KernelRunner& operator=(const KernelRunner&) = delete;
  ~KernelRunner();

  const LaunchSpec& spec() const { return setup_.spec; }
  const LaunchConfiguration& launch(const std::string& id) const { return setup_.spec.configurations.at(id); }
  const std::optional<std::string>& reference() const { return setup_.reference; }

  void add_launches(const std::map<std::string, LaunchConfiguration>& more);
  void set_reference(std::optional<std::string> reference, std::string on_mismatch = "outvoted");
  void set_inputs(KernelInputs inputs, std::optional<std::string> reference);
  // Makes the reference's output now. Throws ReferenceFailed.
  void make_reference();

  // Nothing if the result is, or now becomes, a failure.
  std::optional<TrialOutcome> attempt(Result& result, std::optional<double> most_seconds = std::nullopt);

  // These ask what the user did not, so a fault is nobody's failure. They give nothing for it, or for a stray write.
  std::optional<TrialOutcome> probe(TrialRequest request);
  std::optional<ImpulseOutcome> probe(ImpulseRequest request);
  // See ExposeRequest. What it achieves holds in later workers too.
  void expose_silent_writes(int64_t buffer, double most_seconds);
  const std::vector<int64_t>& exposed_buffers() const { return setup_.exposed_buffers; }
  // For a reference that repeats bit for bit. See RoundingRule.
  void judge_updates();

  void show_progress(size_t done, size_t total, const std::string& id) const;

 private:
  void prepare();
  template <class Request>
  std::optional<typename Request::Reply> ask_safely(Request request, double most_seconds = 20);

  Supervisor* supervisor_;
  const DeviceInfo* device_;
  PrepareKernelRequest setup_;
};

// A configuration that ran and wrote something.
struct Candidate {
  Result* result;
  TrialOutcome outcome;

  const std::string& id() const { return result->id; }
  const std::vector<OutputFingerprint>& outputs() const { return outcome.facts.outputs; }
  // Elements, of the outputs that are compared element by element.
  int64_t written() const;
  bool is_identical_to(const Candidate& other) const;
};

}  // namespace cudaprobe
