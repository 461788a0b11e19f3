#include "inject/snapshot.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/format.hpp"
#include "binary/symbols.hpp"
#include "inject/driver_thread.hpp"
#include "model/report.hpp"

namespace cudaprobe {
namespace {

// Memory passes through the host in parts of this size, which stay in its cache.
constexpr int64_t part_bytes = 2 << 20;

bool is_all_zero(std::string_view bytes) {
  return bytes[0] == 0 && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

std::shared_ptr<void> allocate_part() {
  void* pinned = nullptr;
  CHECKED_DRIVER(cuMemAllocHost, &pinned, part_bytes);
  return {pinned, DRIVER(cuMemFreeHost)};
}

CaptureRefusal cannot_save() { return CaptureRefusal{"its capture could not be written: " + last_system_error()}; }

}  // namespace

Snapshot::Snapshot(std::string path, Descriptor file, int64_t most_bytes)
    : path_(std::move(path)), file_(std::move(file)), most_bytes_(most_bytes) {
  if (struct statvfs disk{}; ::fstatvfs(file_.get(), &disk) == 0 && disk.f_blocks > 0) {
    disk_bytes_ = static_cast<int64_t>(disk.f_bavail * disk.f_frsize);
  }
  // A write beyond this limit would kill the program.
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && std::cmp_less(limit.rlim_cur, disk_bytes_)) {
    disk_bytes_ = static_cast<int64_t>(limit.rlim_cur);
  }
}

Snapshot::~Snapshot() {
  // If this fails, the space comes back when the folder is removed.
  [[maybe_unused]] const int emptied = is_finished_ ? 0 : ::ftruncate(file_.get(), 0);
}

void Snapshot::describe_launch(const InterceptedLaunch& launch, const LaunchedCode& code) {
  capture_.tool_version = tool_version();
  CUdevice device = 0;
  CHECKED_DRIVER(cuCtxGetDevice, &device);
  std::array<char, 256> name{};
  CHECKED_DRIVER(cuDeviceGetName, name.data(), name.size(), device);
  capture_.gpu = name.data();
  CUuuid uuid{};
  CHECKED_DRIVER(cuDeviceGetUuid_v2, &uuid, device);
  for (const char byte : uuid.bytes) capture_.gpu_uuid += fmt::format("{:02x}", static_cast<unsigned char>(byte));

  capture_.symbol = launch.symbol;
  capture_.geometry = launch.geometry;
  capture_.cooperative = launch.cooperative;
  capture_.cluster = launch.cluster;
  const Dim3 required{function_attribute(code.function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
                      function_attribute(code.function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                      function_attribute(code.function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
  if (std::ranges::min(required) > 0) capture_.cluster = required;
  const int carveout = function_attribute(code.function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
  if (carveout >= 0) capture_.shared_carveout_percent = carveout;
  size_t stack_bytes = 0;
  CHECKED_DRIVER(cuCtxGetLimit, &stack_bytes, CU_LIMIT_STACK_SIZE);
  capture_.stack_bytes = stack_bytes;
}

// A word in a struct may be padding that only looks like something, so it is a hazard and not a refusal.
void Snapshot::follow_arguments(const std::vector<std::string>& arguments, const std::set<uint64_t>& textures,
                                ReachableMemory& reachable) {
  const auto types = parse_function_name(demangle(capture_.symbol)).parameters.value_or(std::vector<std::string>{});
  for (const ArgumentWord& argument : words_of(arguments)) {
    const auto& [word, position, offset, is_whole] = argument;
    const std::string type = types.size() == arguments.size() ? types[position] : "";
    if (const auto kind = reachable.follow_argument(argument)) {
      if (is_whole) throw CaptureRefusal(fmt::format("argument {} points to {}", position, *kind));
      capture_.replay_hazards.push_back(fmt::format("argument {} may point to {}", position, *kind));
    }
    if (!textures.contains(word)) continue;
    if (type == "unsigned long long")
      throw CaptureRefusal(fmt::format("argument {} is a texture or a surface", position));
    if (!is_whole || type.empty()) {
      capture_.replay_hazards.push_back(fmt::format("argument {} may hold a texture or a surface", position));
    }
  }
  if (!textures.empty() && capture_.replay_hazards.empty())
    capture_.replay_hazards.emplace_back("the program has textures or surfaces");
}

void Snapshot::require_room(const ReachableMemory& reachable) const {
  int64_t bytes = reachable.bytes();
  for (const SavedMemory& variable : capture_.variables) bytes += variable.bytes;
  const std::string size = format_bytes(static_cast<double>(bytes));
  if (bytes > most_bytes_) {
    throw CaptureRefusal(fmt::format("it reaches at least {} of GPU memory, and --max-size is {}", size,
                                     format_exact_bytes(most_bytes_)));
  }
  if (reachable.count() > most_captured_allocations) {
    throw CaptureRefusal(fmt::format("it reaches more than {} allocations", most_captured_allocations));
  }
  // Before the launch and after it, and the manifest.
  const int64_t needed = 2 * bytes + capture_.cubin.bytes + bytes / 1024 + (4 << 20);
  if (needed > disk_bytes_) {
    throw CaptureRefusal(fmt::format("its {} of GPU memory may need {} on disk, where there is room for {}", size,
                                     format_bytes(static_cast<double>(needed)),
                                     format_bytes(static_cast<double>(disk_bytes_))));
  }
}

FilePiece Snapshot::append(std::string_view bytes) {
  if (!write_all_at(file_.get(), bytes, end_)) throw cannot_save();
  return {0, std::ssize(bytes), std::exchange(end_, end_ + std::ssize(bytes))};
}

std::string_view Snapshot::fetch(const SavedMemory& memory, int64_t start) const {
  const size_t bytes = std::min(part_bytes, memory.bytes - start);
  CHECKED_DRIVER(cuMemcpyDtoH, pinned_.get(), memory.address + start, bytes);
  return {static_cast<const char*>(pinned_.get()), bytes};
}

void Snapshot::save_contents(SavedMemory& memory, ReachableMemory& reachable) {
  require_room(reachable);
  memory.offset = end_;
  for (int64_t start = 0; start < memory.bytes; start += part_bytes) {
    const std::string_view part = fetch(memory, start);
    // Zeros are left as a hole in the file.
    if (is_all_zero(part)) {
      end_ += std::ssize(part);
      continue;
    }
    if (reachable.scan(part)) memory.holds_addresses = true;
    append(part);
  }
}

void Snapshot::save_inputs(const InterceptedLaunch& launch, const std::vector<std::string>& arguments, int64_t number,
                           const LaunchedCode& code, const std::set<uint64_t>& textures) {
  describe_launch(launch, code);
  capture_.launch = number;
  capture_.cubin.bytes = std::ssize(code.image->bytes);
  for (const CubinVariable& variable : code.image->cubin.variables) {
    CUdeviceptr address = 0;
    size_t bytes = 0;
    CHECKED_DRIVER(cuModuleGetGlobal, &address, &bytes, code.module, variable.symbol.c_str());
    capture_.variables.push_back({variable.symbol, static_cast<int64_t>(address), static_cast<int64_t>(bytes)});
  }
  ReachableMemory reachable(launch.geometry, most_bytes_);
  follow_arguments(arguments, textures, reachable);
  require_room(reachable);

  pinned_ = allocate_part();
  capture_.cubin = append(code.image->bytes);
  for (const std::string& argument : arguments) capture_.arguments.push_back(append(argument));
  for (SavedMemory& variable : capture_.variables) save_contents(variable, reachable);
  while (auto next = reachable.take_next()) save_contents(capture_.allocations.emplace_back(*next), reachable);
  // Freeing it waits for the GPU, which would hang the program if its kernel waits for later work.
  pinned_.reset();
  if (::ftruncate(file_.get(), end_) != 0) throw cannot_save();
  std::ranges::sort(capture_.allocations, {}, &SavedMemory::address);
  for (const std::string& kind : reachable.out_of_reach())
    capture_.replay_hazards.push_back("its memory may point to " + kind);
  if (const int64_t bytes = reachable.largest_arena_bytes(); bytes > 0) {
    capture_.replay_hazards.push_back(
        fmt::format("only a part of an allocation of {} was saved, which --max-size enlarges",
                    format_bytes(static_cast<double>(bytes))));
  }
}

void Snapshot::save_changes(SavedMemory& memory, std::string& before) {
  constexpr size_t step = 256;
  for (int64_t start = 0; start < memory.bytes; start += part_bytes) {
    const std::string_view after = fetch(memory, start);
    if (!read_all_at(file_.get(), {before.data(), after.size()}, memory.offset + start)) throw cannot_save();
    if (std::memcmp(before.data(), after.data(), after.size()) == 0) continue;
    const auto is_same = [&](size_t at, size_t bytes) { return std::memcmp(&before[at], &after[at], bytes) == 0; };
    size_t first = 0;
    size_t end = after.size();
    for (const size_t bytes : {step, size_t{1}}) {
      while (end - first > bytes && is_same(first, bytes)) first += bytes;
      while (end - first > bytes && is_same(end - bytes, bytes)) end -= bytes;
    }
    FilePiece change = append(after.substr(first, end - first));
    change.at = start + static_cast<int64_t>(first);
    if (!memory.changes.empty() && memory.changes.back().at + memory.changes.back().bytes == change.at) {
      memory.changes.back().bytes += change.bytes;
    } else {
      memory.changes.push_back(change);
    }
  }
}

void Snapshot::save_outputs() {
  pinned_ = allocate_part();
  std::string before(part_bytes, '\0');
  for (auto* list : {&capture_.variables, &capture_.allocations}) {
    for (SavedMemory& memory : *list) save_changes(memory, before);
  }
  pinned_.reset();
  finish_capture(path_, capture_);
  is_finished_ = true;
}

void LaunchSaver::texture_created(uint64_t handle) {
  const std::scoped_lock lock(mutex_);
  textures_.insert(handle);
}

std::function<void(CUresult)> LaunchSaver::begin(const InterceptedLaunch& launch, int64_t number, std::string path,
                                                 Descriptor file) {
  const auto save = [trace = trace_](std::function<void()> step) {
    // Enough for the largest capture on a slow disk.
    constexpr double most_seconds = 300;
    const int64_t began = monotonic_nanoseconds();
    if (!run_on_driver_thread(most_seconds, std::move(step))) throw CaptureRefusal("saving it did not end in time");
    TraceWriter::add(trace->header().saving_nanoseconds, monotonic_nanoseconds() - began);
  };
  launch.catch_up();
  drain_gpu(30, "the program's earlier work failed", "an earlier kernel was still running");
  const auto code = std::make_shared<LaunchedCode>();
  save([this, launch, code] { *code = code_.code_of(launch); });
  std::unique_lock lock(mutex_);
  const std::set<uint64_t> textures = textures_;
  lock.unlock();
  const auto snapshot = std::make_shared<Snapshot>(std::move(path), std::move(file), most_bytes_);
  save([=, arguments = argument_bytes(launch, code->kernel)] {
    snapshot->save_inputs(launch, arguments, number, *code, textures);
  });
  return [snapshot, save](CUresult result) {
    check_driver(result, "the driver refused the program's launch");
    drain_gpu(10, "it failed in the program", "it was still running");
    save([snapshot] { snapshot->save_outputs(); });
  };
}

}  // namespace cudaprobe
