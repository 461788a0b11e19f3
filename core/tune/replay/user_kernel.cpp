#include "tune/replay/user_kernel.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "kernels/sweep/cache.hpp"
#include "launch/npy.hpp"
#include "run/clock.hpp"
#include "tune/replay/fingerprint.hpp"
#include "tune/replay/impulse_run.hpp"
#include "tune/workload.hpp"

namespace cudaprobe {
namespace {

std::string user_kernel_key(const std::string& name) { return "user's kernel " + name; }

}  // namespace

// One configuration, as the sampler and the runner drive it.
class UserKernel::Run : public SweepWorkload {
 public:
  Run(UserKernel& kernel, const Result& planned, const std::optional<Dim3>& grid = std::nullopt)
      : SweepWorkload(*kernel.gpu_, planned),
        kernel_(&kernel),
        config_(kernel.setup_.spec.configurations.at(planned.id)),
        cubin_(kernel.load(config_)),
        warms_(is_cached(planned)),
        is_reference_(planned.id == kernel.setup_.reference) {
    if (grid) config_.geometry.grid = *grid;
    for (const TrackedArray& buffer : kernel.buffers_) arrays_.push_back(&buffer);
    for (const TrackedArray& variable : cubin_->variables()) arrays_.push_back(&variable);
  }

  // No buffer is known to be an output, so a check starts from all of them as they first were.
  void poison() override { written_ = arrays_; }
  OutputBytes output() const override { return {nullptr, 0}; }

  // A kernel that works in place would otherwise be timed on its own output.
  void reset() override {
    for (const TrackedArray* array : written_) array->restore();
    for (const TrackedArray* array : arrays_) {
      if (warms_) array->touch();
      if (flushes()) gpu().enqueue(kernels::demote_lines(array->elements().data, array->bytes()));
    }
    SweepWorkload::reset();
  }
  Batching batching() const override { return {}; }
  std::optional<double> buffer_bytes() const override {
    double bytes = 0;
    for (const TrackedArray* array : arrays_) bytes += static_cast<double>(array->bytes());
    return bytes;
  }
  const LaunchConfiguration* configuration() const override { return &config_; }

  void run() override { cubin_->launch(config_, kernel_->arguments_); }

  Check verify() override {
    const TrialOutcome outcome = inspect(false);
    if (outcome.overrun) return Check::failed(*outcome.overrun);
    const PrepareKernelRequest& setup = kernel_->setup_;
    if (outcome.mismatch) {
      return Check::failed((setup.reference ? setup.on_mismatch : "not as expected") + ": " + *outcome.mismatch);
    }
    return kernel_->reference_ ? Check::passed() : Check::unchecked();
  }

  void run_afresh() {
    poison();
    reset();
    run();
    gpu().synchronize();
  }

  // A trial also takes fingerprints, and looks for writes that skipped the guards.
  TrialOutcome inspect(bool is_trial) {
    TrialOutcome outcome{.facts = {.input_digest = kernel_->input_digest_}};
    const auto& reference = kernel_->reference_;
    written_.clear();
    for (const TrackedArray* array : arrays_) {
      if (!outcome.overrun) outcome.overrun = array->find_overrun();
      const kernels::Changes changes = array->changes_in(array->elements().data);
      const bool written = changes.found.count > 0;
      if (written) written_.push_back(array);
      if (written && is_trial) {
        WrittenOutput output = describe_output(*array, array->elements().data, changes, kernel_->tolerance_);
        outcome.facts.outputs.push_back(std::move(output.fingerprint));
        outcome.totals[array->label()] = output.totals;
      }
      // --expect speaks only for the buffers that it names.
      const bool judged = reference && (reference->covers(*array) || (written && kernel_->setup_.reference));
      if (judged && !outcome.mismatch) outcome.mismatch = reference->find_mismatch(*array, changes);
      if (judged && !outcome.mismatch && kernel_->setup_.spec.inputs.is_captured) judge_bits(*array, is_trial, outcome);
    }
    outcome.changed_something = !written_.empty();
    const auto is_intact = [&] {
      return std::ranges::all_of(arrays_, &TrackedArray::is_intact) && (!reference || reference->is_intact());
    };
    if (!outcome.overrun && (is_trial || outcome.mismatch) && !is_intact())
      outcome.overrun = "wrote far outside its buffers";
    // So that the damage counts against no other launch. A capture is slow to load, and lies far from all that
    // restoring it does not mend.
    if (outcome.overrun && (!kernel_->setup_.spec.inputs.is_captured || !is_intact())) {
      kernel_->fill_buffers();
      kernel_->make_reference();
    }
    return outcome;
  }

  bool gives_reference() const {
    return std::ranges::none_of(arrays_, [this](const TrackedArray* array) {
      return array->find_overrun() ||
             kernel_->reference_->find_mismatch(*array, array->changes_in(array->elements().data));
    });
  }

  const std::vector<const TrackedArray*>& arrays() const { return arrays_; }

 private:
  void judge_bits(const TrackedArray& array, bool is_trial, TrialOutcome& outcome) const {
    const ReferenceOutput& reference = *kernel_->reference_;
    if (is_reference_) {
      if (is_trial && reference.judge_bits(array, {}) != Agreement::same_bits) outcome.changes_bits = true;
    } else if (kernel_->setup_.judges_updates && reference.judge_bits(array, arrays_) == Agreement::differs) {
      outcome.mismatch = array.label() + " differs by more than the rounding of its update";
    }
  }

  UserKernel* kernel_;
  LaunchConfiguration config_;
  std::shared_ptr<LoadedCubin> cubin_;
  bool warms_;
  bool is_reference_;
  std::vector<const TrackedArray*> arrays_;
  std::vector<const TrackedArray*> written_;
};

UserKernel::UserKernel(Gpu& gpu, PrepareKernelRequest setup)
    : gpu_(&gpu), setup_(std::move(setup)), tolerance_{setup_.relative_tolerance} {
  double bytes = 0;
  for (const BufferInput& input : setup_.spec.inputs.buffers) bytes += TrackedArray::footprint_bytes(input.contents);
  require_device_memory(bytes);
  if (setup_.spec.inputs.is_captured) place_buffers();
  for (const BufferInput& input : setup_.spec.inputs.buffers) {
    if (!input.address) buffers_.emplace_back(gpu, input.contents, input.check);
    addresses_.push_back(buffers_.at(addresses_.size()).elements().data);
    tolerance_.longest_buffer = std::max(tolerance_.longest_buffer, input.contents.count);
  }
  for (const Contents& parameter : setup_.spec.inputs.parameters)
    argument_bytes_.push_back(listed_bytes(parameter, addresses_));
  for (std::string& argument : argument_bytes_) arguments_.push_back(argument.data());
  fill_buffers();
  input_digest_ = digest_inputs();
  make_reference();
}

// What lies between two buffers guards the first of them.
void UserKernel::place_buffers() {
  const std::vector<BufferInput>& inputs = setup_.spec.inputs.buffers;
  std::vector<AddressRange> used;
  used.reserve(inputs.size());
  for (const BufferInput& input : inputs) {
    used.push_back({input.address.value(), *input.address + static_cast<int64_t>(input.contents.bytes())});
  }
  size_t next = 0;
  for (const AddressRange& mapped : ranges_to_map(used)) {
    placed_.push_back(place_memory(*gpu_, mapped));
    for (int64_t start = mapped.start; start < mapped.end; ++next) {
      const bool is_last = next + 1 == used.size() || !mapped.contains(used[next + 1]);
      const AddressRange room{start, is_last ? mapped.end : used[next + 1].start};
      buffers_.emplace_back(*gpu_, inputs[next], room);
      start = room.end;
    }
  }
}

// Of values alone, since names may be edited and addresses differ in every run.
std::string UserKernel::digest_inputs() const {
  const KernelInputs& inputs = setup_.spec.inputs;
  const std::vector<void*> nowhere(addresses_.size());
  std::string values;
  for (size_t i = 0; i < buffers_.size(); ++i) {
    const Contents& contents = inputs.buffers[i].contents;
    values += contents.fill == Fill::listed ? listed_bytes(contents, nowhere) : std::to_string(buffers_[i].checksum());
  }
  for (const Contents& parameter : inputs.parameters) values += listed_bytes(parameter, nowhere);
  for (const VariableInput& variable : inputs.variables) {
    if (!variable.contents) continue;
    values += compact_json(to_json(*variable.contents));
    if (variable.contents->fill != Fill::file) continue;
    read_npy(open_npy(variable.contents->path), [&](int64_t, std::string_view piece) { values += digest_of(piece); });
  }
  return digest_of(values);
}

void UserKernel::fill_buffers() {
  for (size_t i = 0; i < buffers_.size(); ++i) {
    write_contents(*gpu_, addresses_[i], setup_.spec.inputs.buffers[i].contents, i, addresses_);
    buffers_[i].remember(i);
  }
  loaded_.reset();
}

void UserKernel::load_programs_output() {
  const KernelInputs& inputs = setup_.spec.inputs;
  ReferenceOutput& output = reference_.emplace(*gpu_, tolerance_);
  for (size_t i = 0; i < buffers_.size(); ++i) {
    if (const auto& expected = inputs.buffers[i].expected) output.load(buffers_[i], *expected);
  }
  for (const TrackedArray& array : load(setup_.spec.configurations.at(*setup_.reference))->variables()) {
    for (const VariableInput& variable : inputs.variables) {
      if (variable.expected && "::" + variable.name == array.label()) output.load(array, *variable.expected);
    }
  }
  for (const int64_t buffer : setup_.exposed_buffers) expose_silent_writes(buffer);
}

bool UserKernel::expose_silent_writes(int64_t buffer) {
  TrackedArray& array = buffers_.at(buffer);
  const Buffer former = Buffer::device(array.bytes());
  gpu_->copy(former.data(), array.untouched(), array.bytes());
  Run run(*this, {.id = setup_.reference.value()});
  const auto start_from_what_it_holds = [&] {
    array.remember(buffer);
    reference_->rebase(array, former);
  };
  // An element that is written loses its nudge. If it is read instead, so small a change seldom sends the kernel
  // astray.
  run.poison();
  run.reset();
  gpu_->enqueue(kernels::nudge(array.elements()));
  run.run();
  gpu_->enqueue(kernels::poison_unnudged(array.elements(), former.data()));
  if (array.changes_in(array.elements().data).found.count == 0) return false;
  start_from_what_it_holds();
  run.run_afresh();
  if (run.gives_reference()) return true;
  gpu_->copy(array.elements().data, former.data(), array.bytes());
  start_from_what_it_holds();
  return false;
}

void UserKernel::make_reference() {
  reference_.reset();
  if (setup_.spec.inputs.is_captured) return setup_.reference ? load_programs_output() : void();
  ReferenceOutput output(*gpu_, tolerance_);
  bool exists = setup_.reference.has_value();
  if (exists) {
    Run run(*this, {.id = *setup_.reference});
    run.run_afresh();
    for (const TrackedArray* array : run.arrays()) output.keep(*array);
  }
  for (size_t i = 0; i < buffers_.size(); ++i) {
    const auto& expected = setup_.spec.inputs.buffers[i].expected;
    if (expected) output.load(buffers_[i], *expected);
    exists = exists || expected.has_value();
  }
  if (exists) reference_ = std::move(output);
}

bool UserKernel::update(const PrepareKernelRequest& setup) {
  if (to_json(setup.spec.inputs) != to_json(setup_.spec.inputs)) return false;
  const bool has_reference = setup.reference == setup_.reference;
  setup_ = setup;
  if (!has_reference) make_reference();
  return true;
}

std::shared_ptr<LoadedCubin> UserKernel::load(const LaunchConfiguration& config) {
  if (loaded_ == nullptr || loaded_path_ != config.cubin_path) {
    loaded_.reset();
    loaded_ = std::make_shared<LoadedCubin>(*gpu_, config, setup_.spec.inputs.variables, addresses_);
    loaded_path_ = config.cubin_path;
  }
  return loaded_;
}

TrialOutcome UserKernel::run_trial(const TrialRequest& request) {
  const auto alter_guards = [&](bool altered) {
    for (TrackedArray& buffer : buffers_) {
      if (std::ranges::count(request.altered_guards, buffer.label()) > 0) buffer.alter_guards(altered);
    }
  };
  Run run(*this, {.id = request.id}, request.grid);
  TrialOutcome outcome;
  alter_guards(true);
  try {
    run.run_afresh();
    outcome = run.inspect(true);
  } catch (const Refusal&) {
    alter_guards(false);
    throw;
  }
  alter_guards(false);
  return outcome;
}

ImpulseOutcome UserKernel::run_impulses(const ImpulseRequest& request) {
  Run run(*this, {.id = request.id}, request.grid);
  const double start = seconds_now();
  run.run_afresh();
  const double usual_seconds = seconds_now() - start;
  const TrialOutcome usual = run.inspect(true);
  std::vector<WatchedOutput> outputs;
  for (const TrackedArray* array : run.arrays()) {
    const OutputFingerprint* const output = find_output(usual.facts.outputs, array->label());
    if (output == nullptr || !is_reduction(*output, setup_.spec.inputs)) continue;
    const OutputTotals& totals = usual.totals.at(array->label());
    outputs.push_back({array, totals.first, totals.last - totals.first + 1});
  }
  std::vector<ImpulseInput> inputs;
  for (size_t i = 0; i < buffers_.size(); ++i) {
    if (usual.totals.contains(buffers_[i].label())) continue;
    inputs.push_back({&buffers_[i], &setup_.spec.inputs.buffers[i].contents});
  }
  inputs = choose_tested_inputs(std::move(inputs));
  if (usual.overrun || inputs.empty() || outputs.empty()) return {};

  const auto is_slow_when_flat = [&] {
    const double flat_start = seconds_now();
    run.poison();
    run.reset();
    flatten_inputs(*gpu_, inputs, request.downward);
    run.run();
    gpu_->synchronize();
    return seconds_now() - flat_start > 4 * usual_seconds + 0.005;
  };
  // A histogram's atomics all meet in one bin. It counts exactly, so it has no need of impulses. One slow run may be
  // chance.
  constexpr int most_attempts = 3;
  for (int attempt = 1; is_slow_when_flat(); ++attempt) {
    if (attempt == most_attempts) return {};
  }
  const TrialOutcome flat = run.inspect(true);
  if (flat.overrun) return {};
  ImpulseOutcome outcome{inputs.front().array->label(), inputs.front().contents->count};
  for (const WatchedOutput& watched : outputs) {
    if (const auto* output = find_output(flat.facts.outputs, watched.array->label()))
      outcome.flat_outputs.push_back(*output);
  }
  // A captured kernel is one of several, and is held to a launch that is known to be right.
  const double most_seconds = setup_.spec.inputs.is_captured ? 0.1 : 1;
  outcome.responses = respond_to_impulses(
      *gpu_, request, inputs, outputs, [&] { run.run(); }, most_seconds);
  return run.inspect(true).overrun ? ImpulseOutcome{} : outcome;
}

std::unique_ptr<GpuWorkload> UserKernel::make_workload(const Result& planned) {
  return std::make_unique<Run>(*this, planned);
}

UserKernel* find_user_kernel(const Gpu& gpu, const std::string& name) {
  return gpu.find_shared<UserKernel>(user_kernel_key(name));
}

void serve_user_kernels(WorkerServer& server, const std::unique_ptr<Gpu>& gpu) {
  server.on<PrepareKernelRequest>([&gpu](const PrepareKernelRequest& request) {
    UserKernel* const kernel = find_user_kernel(*gpu, request.name);
    if (kernel != nullptr && kernel->update(request)) return true;
    gpu->drop_shared();
    gpu->shared<UserKernel>(user_kernel_key(request.name), [&] { return UserKernel(*gpu, request); });
    return true;
  });
  server.on<TrialRequest>(
      [&gpu](const TrialRequest& request) { return find_user_kernel(*gpu, request.name)->run_trial(request); });
  server.on<ExposeRequest>([&gpu](const ExposeRequest& request) {
    return find_user_kernel(*gpu, request.name)->expose_silent_writes(request.buffer);
  });
  server.on<ImpulseRequest>(
      [&gpu](const ImpulseRequest& request) { return find_user_kernel(*gpu, request.name)->run_impulses(request); });
}

}  // namespace cudaprobe
