#include "run/worker.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>

#include <array>

#include "io/log.hpp"
#include "model/error.hpp"
#include "run/case.hpp"
#include "run/sampler.hpp"

namespace cudaprobe {
namespace {

constexpr int channel_descriptor = 3;
constexpr double exit_patience_seconds = 5;

struct ReportedFailure {
  Status status = Status::failed;
  std::string reason;
  bool refusal = false;
  CUDAPROBE_FIELDS(status, reason, refusal)
};

// Adds to `line` until it ends in a newline. One side speaks at a time, so nothing follows that.
enum class LineEnd { complete, closed, late };
LineEnd read_line(int descriptor, double deadline, std::string& line) {
  while (!line.ends_with('\n')) {
    const auto chunk = read_before(descriptor, deadline);
    if (!chunk) return LineEnd::late;
    if (chunk->empty()) return LineEnd::closed;
    line += *chunk;
  }
  return LineEnd::complete;
}

}  // namespace

Worker::Worker(const std::map<std::string, std::string>& variables) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error(error_code::measurement_failed, "cannot start a worker: " + last_system_error());
  }
  channel_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  ProcessSetup setup{{"/proc/self/exe", std::string(worker_argument)}, variables, {{channel_descriptor, ends[1]}}};
  if (log::verbosity() == log::Verbosity::verbose) setup.descriptors[STDOUT_FILENO] = STDERR_FILENO;
  process_ = std::make_unique<Process>(setup);
  log::debug(fmt::format("started worker {}", process_->id()));
}

Worker::~Worker() {
  channel_ = {};
  // An idle worker leaves by itself, which lets profilers finish their output. Any other is killed.
  if (sound_) process_->wait(exit_patience_seconds);
}

std::string Worker::read_reply(double timeout_seconds) {
  std::string line;
  const LineEnd end = read_line(channel_.get(), seconds_now() + timeout_seconds, line);
  if (end == LineEnd::late) {
    throw CaseFailure(Status::timed_out, fmt::format("did not finish within {:g} s", timeout_seconds));
  }
  if (end == LineEnd::closed) {
    const auto status = process_->wait(exit_patience_seconds);
    throw CaseFailure(Status::crashed, "the worker " + (status ? describe_exit(*status) : "stopped answering"));
  }
  return line;
}

Json Worker::exchange(std::string_view op, const Json& request, double timeout_seconds) {
  sound_ = false;
  // A worker that has died shows when its reply is read.
  write_all(channel_.get(), compact_json({{"op", op}, {"request", request}}) + "\n");
  Json message = Json::parse(read_reply(timeout_seconds));
  if (message.contains("error")) throw Error(from_json<ErrorInfo>(message["error"]));
  if (message.contains("failure")) {
    const auto failure = from_json<ReportedFailure>(message["failure"]);
    sound_ = failure.refusal;
    throw CaseFailure(failure.status, failure.reason);
  }
  sound_ = true;
  return std::move(message["reply"]);
}

Json WorkerServer::answer(const Json& message) const {
  try {
    return {{"reply", handlers_.at(message.at("op").get<std::string>())(message.at("request"))}};
  } catch (const Error& error) {
    return {{"error", to_json(error.info())}};
  } catch (const Refusal& refusal) {
    return {{"failure", to_json(ReportedFailure{refusal.status(), refusal.what(), true})}};
  } catch (const CaseFailure& failure) {
    return {{"failure", to_json(ReportedFailure{failure.status(), failure.what()})}};
  } catch (const std::exception& error) {
    return {{"failure", to_json(ReportedFailure{Status::failed, error.what()})}};
  }
}

void WorkerServer::serve() const {
  // A program that the worker starts must not keep the line open after the worker has died.
  ::fcntl(channel_descriptor, F_SETFD, FD_CLOEXEC);
  constexpr double never = std::numeric_limits<double>::infinity();
  for (std::string line; read_line(channel_descriptor, never, line) == LineEnd::complete; line.clear()) {
    const Json reply = answer(Json::parse(line));
    static_cast<void>(std::fflush(stdout));
    if (!write_all(channel_descriptor, compact_json(reply) + "\n")) return;
  }
}

}  // namespace cudaprobe
