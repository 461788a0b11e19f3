#include "tune/verify/bounds_check.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "compile/toolkit_program.hpp"
#include "io/files.hpp"
#include "io/log.hpp"

namespace cudaprobe {
namespace {

class SanitizedRunner {
 public:
  SanitizedRunner(const DeviceInfo& device, const PrepareKernelRequest& setup,
                  std::map<std::string, std::string> variables)
      : tool_{find_toolkit_program("compute-sanitizer"),
              "--tool=memcheck",
              "--target-processes=all",
              "--report-api-errors=no",
              "--print-limit=1",
              "--show-backtrace=no",
              "--kernel-name-exclude=kns=9cudaprobe7kernels",
              "--log-file=" + log_path().string()},
        supervisor_(scratch_, std::nullopt,
                    [this, held = std::move(variables)](const auto&) { return start_worker_under(tool_, held); }),
        runner_(supervisor_, device, setup) {}

  std::optional<BoundsFailure> run(const std::string& id) {
    Result result{.id = id};
    runner_.attempt(result);
    const std::string said = read_system_file(log_path()).value_or("");
    log::debug("compute-sanitizer on " + id + ": " + result.reason.value_or("ok") + "\n" + said);
    if (result.status == Status::crashed || said.find("Invalid __") != std::string::npos) {
      supervisor_.release_gpu();
      return BoundsFailure{true, "compute-sanitizer shows it going out of bounds"};
    }
    // On a GPU that it does not support, it says so and lets the kernel run unchecked.
    if (said.find("Error") != std::string::npos) return BoundsFailure{false, "compute-sanitizer does not work here"};
    if (result.status == Status::ok) return std::nullopt;
    return BoundsFailure{false, "it does not run under compute-sanitizer"};
  }

 private:
  std::filesystem::path log_path() const { return folder_.path() / "memcheck.log"; }

  TemporaryFolder folder_;
  std::vector<std::string> tool_;
  Report scratch_;
  Supervisor supervisor_;
  KernelRunner runner_;
};

}  // namespace

bool may_overrun_shared(const LaunchGeometry& launch, const LaunchGeometry& own, int64_t static_shared_bytes) {
  if (launch.dynamic_shared_bytes < own.dynamic_shared_bytes) return true;
  if (std::ranges::equal(launch.block, own.block, std::less_equal())) return false;
  // A tile with a halo does not grow in proportion to its threads when its shape changes.
  const bool keeps_up = axes_in_use(launch.block) == 1 && axes_in_use(own.block) == 1 &&
                        launch.dynamic_shared_bytes * own.block[0] >= own.dynamic_shared_bytes * launch.block[0];
  return static_shared_bytes > 0 || (own.dynamic_shared_bytes > 0 && !keeps_up);
}

std::map<std::string, BoundsFailure> check_bounds(const DeviceInfo& device, const PrepareKernelRequest& setup,
                                                  const std::map<std::string, std::string>& worker_variables,
                                                  const std::string& own_id, std::vector<std::string> ids) {
  const auto geometry_of = [&](const std::string& id) { return setup.spec.configurations.at(id).geometry; };
  // Each failure costs a worker, so the likeliest to pass come first.
  std::ranges::stable_sort(ids, {}, [&](const std::string& id) {
    return std::pair(volume(geometry_of(id).block), -geometry_of(id).dynamic_shared_bytes);
  });
  std::map<std::string, BoundsFailure> failures;
  size_t done = 0;
  const auto leave_unproven = [&](const std::string& reason) {
    for (; done < ids.size(); ++done) failures[ids[done]] = {false, reason};
  };
  try {
    SanitizedRunner runner(device, setup, worker_variables);
    if (const auto failure = runner.run(own_id)) {
      leave_unproven(failure->is_out_of_bounds ? "the program's own launch fails under compute-sanitizer"
                                               : failure->reason);
    }
    for (; done < ids.size(); ++done) {
      const LaunchGeometry launch = geometry_of(ids[done]);
      const auto needs_no_more = [&](const auto& failed) {
        const LaunchGeometry other = geometry_of(failed.first);
        const bool is_same_code =
            setup.spec.configurations.at(failed.first).cubin_path == setup.spec.configurations.at(ids[done]).cubin_path;
        return failed.second.is_out_of_bounds && is_same_code &&
               other.dynamic_shared_bytes >= launch.dynamic_shared_bytes &&
               std::ranges::equal(other.block, launch.block, std::less_equal());
      };
      if (std::ranges::any_of(failures, needs_no_more)) {
        failures[ids[done]] = {true, "compute-sanitizer shows a smaller launch going out of bounds"};
      } else if (auto failure = runner.run(ids[done])) {
        failures[ids[done]] = std::move(*failure);
      }
    }
  } catch (const CaseFailure& failure) {
    leave_unproven(failure.what());
  } catch (const Error& error) {
    if (error.category() == ErrorCategory::interrupt) throw;
    log::debug(error.what());
    leave_unproven("compute-sanitizer does not work here");
  }
  return failures;
}

}  // namespace cudaprobe
