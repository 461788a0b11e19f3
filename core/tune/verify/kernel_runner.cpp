#include "tune/verify/kernel_runner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/log.hpp"
#include "model/labels.hpp"

namespace cudaprobe {

ReferenceFailed::ReferenceFailed(const std::string& id, const CaseFailure& failure)
    : Error(error_code::measurement_failed, fmt::format("running {} again as the reference: {}", id, failure.what()),
            "A kernel that fails only sometimes may have a race: try compute-sanitizer."),
      cause(failure) {}

KernelRunner::KernelRunner(Supervisor& supervisor, const DeviceInfo& device, PrepareKernelRequest setup)
    : supervisor_(&supervisor), device_(&device), setup_(std::move(setup)) {
  prepare();
}

KernelRunner::~KernelRunner() { supervisor_->prepare_workers(nullptr); }

void KernelRunner::prepare() {
  const double seconds = supervisor_->startup_timeout_seconds() + supervisor_->case_timeout_seconds();
  supervisor_->prepare_workers([setup = setup_, seconds](Worker& worker) {
    try {
      worker.ask(setup, seconds);
    } catch (const CaseFailure& failure) {
      if (setup.reference && failure.status() != Status::failed) throw ReferenceFailed(*setup.reference, failure);
      // No configuration is to blame, and none would fare better.
      throw Error(error_code::measurement_failed, fmt::format("the kernel's data: {}", failure.what()),
                  setup.spec.inputs.is_captured
                      ? "A replay needs the program's addresses, and up to three times its memory."
                      : "Each buffer is held twice, and each output once more. Use a smaller --size.");
    }
  });
}

void KernelRunner::add_launches(const std::map<std::string, LaunchConfiguration>& more) {
  setup_.spec.configurations.insert(more.begin(), more.end());
  prepare();
}

void KernelRunner::set_reference(std::optional<std::string> reference, std::string on_mismatch) {
  setup_.reference = std::move(reference);
  setup_.on_mismatch = std::move(on_mismatch);
  prepare();
}

void KernelRunner::set_inputs(KernelInputs inputs, std::optional<std::string> reference) {
  setup_.spec.inputs = std::move(inputs);
  setup_.reference = std::move(reference);
  prepare();
}

void KernelRunner::make_reference() { supervisor_->worker_on(*device_); }

std::optional<TrialOutcome> KernelRunner::attempt(Result& result, std::optional<double> most_seconds) {
  if (result.status != Status::ok) return std::nullopt;
  try {
    const double seconds = std::min(most_seconds.value_or(INFINITY), supervisor_->case_timeout_seconds());
    auto outcome = supervisor_->worker_on(*device_).ask(TrialRequest{setup_.name, result.id}, seconds);
    if (!outcome.overrun) return outcome;
    set_failure(result, Status::wrong_result, *outcome.overrun);
  } catch (const CaseFailure& failure) {
    set_failure(result, failure.status(), failure.what());
  }
  return std::nullopt;
}

template <class Request>
std::optional<typename Request::Reply> KernelRunner::ask_safely(Request request, double most_seconds) {
  request.name = setup_.name;
  try {
    return supervisor_->worker_on(*device_).ask(request, std::min(most_seconds, supervisor_->case_timeout_seconds()));
  } catch (const CaseFailure& failure) {
    log::debug(fmt::format("probing {}: {}", request.id, failure.what()));
    return std::nullopt;
  }
}

std::optional<TrialOutcome> KernelRunner::probe(TrialRequest request) {
  auto outcome = ask_safely(std::move(request));
  return outcome && outcome->overrun ? std::nullopt : outcome;
}

std::optional<ImpulseOutcome> KernelRunner::probe(ImpulseRequest request) {
  auto outcome = ask_safely(std::move(request));
  return outcome && outcome->responses.empty() ? std::nullopt : outcome;
}

void KernelRunner::expose_silent_writes(int64_t buffer, double most_seconds) {
  if (ask_safely(ExposeRequest{.id = setup_.reference.value(), .buffer = buffer}, most_seconds) != true) return;
  setup_.exposed_buffers.push_back(buffer);
  prepare();
}

void KernelRunner::judge_updates() {
  setup_.judges_updates = !setup_.relative_tolerance;
  prepare();
}

void KernelRunner::show_progress(size_t done, size_t total, const std::string& id) const {
  supervisor_->progress().show(done, total, "Checking: " + label_of(id));
}

bool Candidate::is_identical_to(const Candidate& other) const {
  const auto is_same = [](const auto& a, const auto& b) {
    return a.first == b.first && a.second.hash == b.second.hash;
  };
  return !outcome.totals.empty() && std::ranges::equal(outcome.totals, other.outcome.totals, is_same);
}

int64_t Candidate::written() const {
  int64_t total = 0;
  for (const OutputFingerprint& output : outputs()) total += output.check ? 0 : output.written;
  return total;
}

}  // namespace cudaprobe
