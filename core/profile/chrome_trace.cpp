#include "profile/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "base/json.hpp"
#include "binary/symbols.hpp"
#include "io/descriptor.hpp"

namespace cudaprobe {
namespace {

std::string json_text(const std::string& text) { return compact_json(text); }

// Written as it is read, since a trace may be larger than memory. Each process has a group of lanes for its threads,
// and one for each GPU.
class ChromeTrace {
 public:
  ChromeTrace(const std::vector<ProcessTrace>& traces, int64_t origin, std::ostream& out)
      : traces_(&traces), origin_(origin), out_(&out) {}

  void write() {
    *out_ << R"({"displayTimeUnit": "ns", "traceEvents": [)";
    EventStream<CallEvent> calls(*traces_);
    for (CallEvent call; calls.read(call);) {
      const std::string name =
          call.mark == CallMark::tracing ? json_text("(tracing)") : name_at(calls.process(), call.name);
      add({calls.process(), -1, calls.thread()}, name, call.start, call.nanoseconds,
          fmt::format(R"("correlation": {}, "bytes": {})", call.correlation, call.bytes));
    }
    EventStream<RangeEvent> ranges(*traces_);
    for (RangeEvent range; ranges.read(range);) {
      add({ranges.process(), -1, ranges.thread()}, name_at(ranges.process(), range.name), range.end - range.nanoseconds,
          range.nanoseconds, "");
    }
    EventStream<GpuEvent> work(*traces_);
    for (GpuEvent event; work.read(event);) {
      if (event.start != 0) add_work(event, work.process());
    }
    *out_ << "\n]}\n";
  }

 private:
  struct Lane {
    size_t process = 0;
    int64_t device = -1;  // -1 for the host
    int64_t number = 0;   // of the thread or the stream
    size_t row = 0;
    auto operator<=>(const Lane&) const = default;
  };

  // Work on one stream can overlap, in a graph or after an early launch. Perfetto would drop it from a single row.
  Lane free_lane(const GpuEvent& event, size_t process) {
    Lane lane{process, event.kind >= Activity::jit_compilation ? -1 : event.device, event.stream};
    std::vector<int64_t>& ends = row_ends_[lane];
    lane.row = std::ranges::find_if(ends, [&](int64_t end) { return end <= event.start; }) - ends.begin();
    if (lane.row == ends.size()) ends.emplace_back();
    ends[lane.row] = event.start + event.nanoseconds;
    return lane;
  }

  const std::string& name_at(size_t process, int64_t position) {
    const auto [entry, is_new] = names_.try_emplace({process, position});
    const std::string& name = (*traces_)[process].name(position);
    if (is_new) entry->second = json_text(name.starts_with("_Z") ? parse_function_name(demangle(name)).name : name);
    return entry->second;
  }

  void add_work(const GpuEvent& event, size_t process) {
    constexpr std::array titles{"",
                                "Copy to the GPU",
                                "Copy to the host",
                                "Copy or memset on the GPU",
                                "Page fault to the GPU",
                                "Page fault to the host",
                                "JIT compilation",
                                "Loading a kernel",
                                "(tracing)"};
    if (event.kind == Activity::kernel) {
      return add(free_lane(event, process), name_at(process, event.name), event.start, event.nanoseconds,
                 fmt::format(R"("correlation": {}, "grid": "{}", "block": "{}")", event.correlation,
                             format_shape(event.geometry.grid), format_shape(event.geometry.block)));
    }
    add(free_lane(event, process), json_text(titles.at(static_cast<size_t>(event.kind))), event.start,
        event.nanoseconds, fmt::format(R"("correlation": {}, "bytes": {})", event.correlation, event.bytes));
  }

  void put(const std::string& event) { *out_ << std::exchange(separator_, ",\n") << event; }

  void add(const Lane& lane, const std::string& name, int64_t start, int64_t nanoseconds,
           const std::string& arguments) {
    const auto [entry, is_new] = groups_.try_emplace({lane.process, lane.device}, groups_.size() + 1);
    const size_t group = entry->second;
    if (is_new) {
      put(fmt::format(R"({{"ph": "M", "name": "process_name", "pid": {}, "args": {{"name": "Process {}, {}"}}}})",
                      group, lane.process + 1, lane.device < 0 ? "host" : fmt::format("GPU {}", lane.device)));
    }
    // Viewers take a thread's number to be unique among all processes.
    const auto [row, is_new_row] = rows_.try_emplace(lane, rows_.size() + 1000);
    if (is_new_row) {
      put(fmt::format(R"({{"ph": "M", "name": "thread_name", "pid": {}, "tid": {}, "args": {{"name": "{} {}"}}}})",
                      group, row->second, lane.device < 0 ? "Thread" : "Stream", lane.number));
    }
    put(fmt::format(R"({{"ph": "X", "name": {}, "pid": {}, "tid": {}, "ts": {:.3f}, "dur": {:.3f}, "args": {{{}}}}})",
                    name, group, row->second, static_cast<double>(start - origin_) / 1e3,
                    static_cast<double>(nanoseconds) / 1e3, arguments));
  }

  const std::vector<ProcessTrace>* traces_;
  int64_t origin_;
  std::ostream* out_;
  const char* separator_ = "\n";
  std::map<std::pair<size_t, int64_t>, std::string> names_;
  std::map<std::pair<size_t, int64_t>, size_t> groups_;
  std::map<Lane, size_t> rows_;
  std::map<Lane, std::vector<int64_t>> row_ends_;
};

}  // namespace

void write_chrome_trace(const std::vector<ProcessTrace>& traces, int64_t origin, const std::filesystem::path& path) {
  std::ofstream file(path);
  ChromeTrace(traces, origin, file).write();
  file.close();
  if (!file)
    throw Error(error_code::write_failed, fmt::format("cannot write {}: {}", path.string(), last_system_error()));
}

}  // namespace cudaprobe
