#include "compile/compiler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/host.hpp"
#include "run/case.hpp"
#include "run/worker.hpp"

namespace cudaprobe {
namespace {

std::vector<CompileRoute> routes_for(const KernelFile& file, const CompileOptions& options) {
  using enum CompilerKind;
  if (file.kind != KernelFile::Kind::source) return {{nvcc, false}};
  // A build in part starts from the whole file, so nvcc's second turn is for the code of a large framework. NVRTC has
  // no standard headers, and has to leave out the most.
  std::vector<CompileRoute> routes{{nvrtc, false}, {nvcc, true}, {nvcc, false}, {nvrtc, true}};
  // NVRTC would not see these.
  if (!nvcc_flags_from_environment().empty()) std::rotate(routes.begin(), routes.begin() + 1, routes.end() - 1);
  const bool suits_nvrtc = flags_for_nvrtc(options.flags).has_value();
  if (options.compiler == nvrtc && !suits_nvrtc) {
    throw usage_error("NVRTC does not take all of " + join_words(flags_for_nvcc(options.flags)),
                      "Leave --compiler out.");
  }
  std::erase_if(routes, [&](const CompileRoute& route) {
    return route.kind != options.compiler.value_or(suits_nvrtc ? route.kind : nvcc);
  });
  return routes;
}

// Each compiler adds errors of its own to the real ones, so the shortest list is the truest. nvcc settles a tie.
bool explains_better(const Compiled& one, const Compiled& other) {
  const auto rank = [](const Compiled& compiled) {
    const bool was_preprocessed = !compiled.files_read.empty();
    return std::tuple(!compiled.doubtful_macro, log_shows(compiled.first_error(), LogSign::missing_header),
                      !was_preprocessed, compiled.count_errors(), compiled.route.without_host_code,
                      compiled.route.kind == CompilerKind::nvrtc);
  };
  return rank(one) < rank(other);
}

// wgmma and the like exist only on the target that ends in "a".
bool needs_specific_target(const Compiled& compiled) {
  return compiled.status == Status::failed &&
         std::isdigit(static_cast<unsigned char>(compiled.architecture.back())) != 0 &&
         std::stoi(compiled.architecture.substr(3)) >= 90 && log_shows(compiled.log, LogSign::needs_specific_target);
}

}  // namespace

Compiler::Compiler(KernelFile file, CompileOptions options, std::string architecture, std::string wanted)
    : file_(std::move(file)),
      options_(std::move(options)),
      architecture_(std::move(architecture)),
      wanted_(std::move(wanted)),
      routes_(routes_for(file_, options_)),
      toolchain_(file_, options_) {
  options_.relocatable = options_.relocatable || !options_.linked_files.empty();
  CompileOptions for_linked = options_;
  for_linked.linked_files.clear();
  for (const std::string& path : options_.linked_files) {
    const std::string extension = std::filesystem::path(path).extension();
    if (extension == ".o" || extension == ".a" || extension == ".cubin") {
      linked_objects_.push_back(toolchain_.save(read_file(path, INT32_MAX), extension));
    } else {
      linked_sources_.push_back(std::make_unique<Compiler>(read_kernel_file(path), for_linked, architecture_, ""));
    }
  }
}

Compiler::~Compiler() = default;

Compiled Compiler::compile_by(const CompileRoute& route, const std::string& architecture, WorkerSlot& worker,
                              const ReflectionQuery& query) {
  const Target target{route.kind, architecture, &worker};
  if (file_.kind == KernelFile::Kind::ptx) return toolchain_.assemble(target, file_.contents);
  if (!route.without_host_code) {
    return toolchain_.compile(target, toolchain_.preprocess(target, wrap_source(file_.path, file_.contents, query)));
  }
  std::unique_lock lock(omissions_mutex_);
  Omissions omissions = omissions_.contains(route.kind) ? omissions_.at(route.kind) : Omissions{};
  lock.unlock();
  Compiled compiled = build_in_part(toolchain_, target, query, {wanted_, query.is_for_linking}, omissions);
  lock.lock();
  if (compiled.status == Status::ok) omissions_.emplace(route.kind, std::move(omissions));
  return compiled;
}

Compiled Compiler::compile_unit(WorkerSlot& worker, const ReflectionQuery& query) {
  std::optional<Compiled> clearest;
  std::set<std::string> obstacles;
  for (const CompileRoute& route : routes_) {
    try {
      Compiled compiled = compile_by(route, architecture_, worker, query);
      if (needs_specific_target(compiled)) compiled = compile_by(route, architecture_ + "a", worker, query);
      // Every way leads to the same ptxas.
      if (compiled.status == Status::ok || compiled.first_error().starts_with("ptxas")) return compiled;
      if (!clearest || explains_better(compiled, *clearest)) clearest = std::move(compiled);
    } catch (const CaseFailure& failure) {
      if (failure.status() == Status::timed_out) {
        return {.status = Status::timed_out, .log = fmt::format("compiling {}", failure.what())};
      }
      obstacles.insert(failure.what());
    }
  }
  if (!clearest) {
    throw Error(error_code::measurement_failed,
                fmt::format("cannot compile {}: {}", file_.path, join({obstacles.begin(), obstacles.end()}, "; ")),
                "Install the CUDA Toolkit, or set CUDA_HOME to it. A .cubin needs no compiler.");
  }
  for (const std::string& obstacle : obstacles) clearest->log += "\nThe other compiler could not try: " + obstacle;
  return std::move(*clearest);
}

void Compiler::link(Compiled& compiled, WorkerSlot& worker, const Macros& macros) {
  std::vector<std::string> arguments{compiled.cubin_path};
  arguments.insert(arguments.end(), linked_objects_.begin(), linked_objects_.end());
  for (const auto& source : linked_sources_) {
    Compiled other = source->compile_unit(worker, {.macros = macros, .is_for_linking = true});
    if (other.status != Status::ok) {
      compiled = std::move(other);
      return;
    }
    arguments.push_back(other.cubin_path);
    compiled.ptx += other.ptx;
  }
  try {
    const Compiled linked = toolchain_.link(compiled.architecture, std::move(arguments));
    if (linked.status != Status::ok) {
      throw CaseFailure(Status::failed, replace_all(linked.log, compiled.cubin_path, file_.path));
    }
    compiled.cubin_path = linked.cubin_path;
  } catch (const CaseFailure& failure) {
    compiled.status = failure.status() == Status::timed_out ? Status::timed_out : Status::failed;
    compiled.log = failure.what();
  }
}

Compiled Compiler::compile_on(WorkerSlot& worker, const ReflectionQuery& query) {
  Compiled compiled;
  if (file_.kind == KernelFile::Kind::cubin) {
    compiled = {.architecture = architecture_, .cubin_path = toolchain_.save(file_.contents, ".cubin")};
  } else {
    compiled = compile_unit(worker, query);
    if (compiled.status == Status::ok && options_.relocatable) link(compiled, worker, query.macros);
  }
  if (compiled.status != Status::ok) return compiled;
  compiled.cubin = read_cubin(read_file(compiled.cubin_path, INT32_MAX), file_.path);
  if (file_.kind == KernelFile::Kind::source && !query.is_for_linking)
    compiled.reflection = read_reflection(compiled.cubin, file_, query);
  return compiled;
}

Compiled Compiler::compile(const ReflectionQuery& query) { return compile_on(worker_, query); }

std::vector<Compiled> Compiler::compile_all(const std::vector<ReflectionQuery>& all,
                                            const std::function<void(size_t)>& progress) {
  std::vector<Compiled> results(all.size());
  std::atomic<size_t> next{0};
  std::mutex mutex;
  size_t done = 0;
  const auto work = [&](WorkerSlot& worker) {
    for (size_t i = next++; i < all.size(); i = next++) {
      results[i] = compile_on(worker, all[i]);
      const std::scoped_lock lock(mutex);
      progress(++done);
    }
  };
  std::vector<std::future<void>> threads;
  for (size_t i = 1; i < std::min<size_t>(all.size(), usable_cores()); ++i) {
    threads.push_back(std::async(std::launch::async, [&] {
      WorkerSlot worker;
      work(worker);
    }));
  }
  work(worker_);
  for (auto& thread : threads) thread.get();
  return results;
}

}  // namespace cudaprobe
