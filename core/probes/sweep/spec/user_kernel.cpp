#include "probes/sweep/spec/user_kernel.hpp"

#include "probes/sweep/spec/requests.hpp"
#include "probes/sweep/workload.hpp"

namespace cudaprobe {
namespace {

std::string user_kernel_key(const std::string& name) { return "user's kernel " + name; }

}  // namespace

// One configuration, as the sampler and the trials drive it.
class UserKernel::Run : public SweepWorkload {
 public:
  Run(UserKernel& kernel, const Result& planned)
      : SweepWorkload(*kernel.gpu_, planned),
        kernel_(&kernel),
        order_(kernel.setup_.spec.configurations.at(planned.id)),
        cubin_(kernel.load(order_)),
        warms_(is_cached(planned)) {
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
    }
    SweepWorkload::reset();
  }
  Batching batching() const override { return {}; }

  void run() override { cubin_->launch(order_, kernel_->arguments_); }

  Check verify() override {
    const TrialOutcome outcome = inspect();
    if (outcome.overrun) return Check::failed(*outcome.overrun);
    const bool by_vote = kernel_->setup_.reference.has_value();
    if (outcome.mismatch) return Check::failed((by_vote ? "outvoted: " : "not as expected: ") + *outcome.mismatch);
    return kernel_->reference_ ? Check::passed() : Check::unchecked();
  }

  void run_afresh() {
    poison();
    reset();
    run();
    gpu().synchronize();
  }

  TrialOutcome inspect() {
    TrialOutcome outcome;
    const auto& reference = kernel_->reference_;
    written_.clear();
    for (const TrackedArray* array : arrays_) {
      if (!outcome.overrun) outcome.overrun = array->find_overrun();
      const kernels::Changes changes = array->changes_in(array->elements().data);
      const auto changed = static_cast<double>(changes.found.count);
      const bool written = changes.found.count > 0;
      if (written) written_.push_back(array);
      // A random bool already holds the right value half of the time.
      if (written && array->type() != ElementType::boolean) {
        outcome.changed_shares[array->label()] = changed / static_cast<double>(array->elements().count);
      }
      if (changes.not_finite > 0) outcome.not_finite.push_back(array->label());
      // --expect speaks only for the buffers that it names.
      const bool judged = reference && (reference->covers(*array) || (written && kernel_->setup_.reference));
      if (judged && !outcome.mismatch) outcome.mismatch = reference->find_mismatch(*array, changed);
    }
    outcome.changed_something = !written_.empty();
    if (outcome.overrun) {
      // A write that reached a guard may have gone on into our own copies.
      kernel_->fill_buffers();
      kernel_->make_reference();
    }
    return outcome;
  }

  const std::vector<const TrackedArray*>& arrays() const { return arrays_; }

 private:
  UserKernel* kernel_;
  LaunchConfiguration order_;
  std::shared_ptr<LoadedCubin> cubin_;
  bool warms_;
  std::vector<const TrackedArray*> arrays_;
  std::vector<const TrackedArray*> written_;
};

UserKernel::UserKernel(Gpu& gpu, PrepareKernelRequest setup) : gpu_(&gpu), setup_(std::move(setup)) {
  double bytes = 0;
  for (const BufferInput& input : setup_.spec.inputs.buffers) bytes += TrackedArray::footprint_bytes(input.contents);
  require_device_memory(bytes);
  for (const BufferInput& input : setup_.spec.inputs.buffers) {
    addresses_.push_back(buffers_.emplace_back(gpu, input.contents).elements().data);
  }
  for (const Contents& parameter : setup_.spec.inputs.parameters)
    argument_bytes_.push_back(listed_bytes(parameter, addresses_));
  for (std::string& argument : argument_bytes_) arguments_.push_back(argument.data());
  fill_buffers();
  make_reference();
}

void UserKernel::fill_buffers() {
  for (size_t i = 0; i < buffers_.size(); ++i) {
    write_contents(*gpu_, addresses_[i], setup_.spec.inputs.buffers[i].contents, i, addresses_);
    buffers_[i].remember(i);
  }
  loaded_.reset();
}

void UserKernel::make_reference() {
  reference_.reset();
  int64_t longest = 1;
  for (const TrackedArray& buffer : buffers_) longest = std::max(longest, buffer.elements().count);
  ReferenceOutput output(*gpu_, setup_.relative_tolerance, longest);
  bool exists = setup_.reference.has_value();
  if (exists) {
    Run run(*this, {.id = *setup_.reference});
    run.run_afresh();
    for (const TrackedArray* array : run.arrays()) output.keep(*array);
  }
  for (size_t i = 0; i < buffers_.size(); ++i) {
    const auto& path = setup_.spec.inputs.buffers[i].expected_path;
    if (path) output.load(buffers_[i], *path);
    exists = exists || path.has_value();
  }
  if (exists) reference_ = std::move(output);
}

void UserKernel::choose_reference(const std::optional<std::string>& id) {
  setup_.reference = id;
  make_reference();
}

std::shared_ptr<LoadedCubin> UserKernel::load(const LaunchConfiguration& order) {
  if (loaded_ == nullptr || loaded_path_ != order.cubin_path) {
    loaded_.reset();
    loaded_ = std::make_shared<LoadedCubin>(*gpu_, order, setup_.spec.inputs.variables, addresses_);
    loaded_path_ = order.cubin_path;
  }
  return loaded_;
}

TrialOutcome UserKernel::run_trial(const std::string& id) {
  Run run(*this, {.id = id});
  run.run_afresh();
  return run.inspect();
}

std::unique_ptr<GpuWorkload> UserKernel::make_workload(const Result& planned) {
  return std::make_unique<Run>(*this, planned);
}

UserKernel* find_user_kernel(const Gpu& gpu, const std::string& name) {
  return gpu.find_shared<UserKernel>(user_kernel_key(name));
}

void serve_user_kernels(WorkerServer& server, const std::unique_ptr<Gpu>& gpu) {
  server.on<PrepareKernelRequest>([&gpu](const PrepareKernelRequest& request) {
    if (UserKernel* const kernel = find_user_kernel(*gpu, request.name)) {
      kernel->choose_reference(request.reference);
    } else {
      gpu->shared<UserKernel>(user_kernel_key(request.name), [&] { return UserKernel(*gpu, request); });
    }
    return true;
  });
  server.on<TrialRequest>(
      [&gpu](const TrialRequest& request) { return find_user_kernel(*gpu, request.name)->run_trial(request.id); });
}

}  // namespace cudaprobe
