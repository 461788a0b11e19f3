// The process that touches CUDA, and the line to it. The parent never initialises CUDA, so a fault or a hang costs
// one case, and start-up can be measured cold.
//
// A request is a record with a unique `op` and a `Reply` type. Both travel as lines of JSON over a socket of their
// own, because kernel printf takes stdout.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "io/descriptor.hpp"
#include "model/json.hpp"
#include "run/process.hpp"

namespace cudaprobe {

// The hidden argument that makes this program a worker.
inline constexpr std::string_view worker_argument = "--internal-worker";

// The parent's end.
class Worker {
 public:
  // Starts this program again, with these variables added to its environment.
  explicit Worker(const std::map<std::string, std::string>& variables = {});
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  // Returns once the process is gone, so that it no longer holds the GPU.
  ~Worker();

  // Rethrows the Error or CaseFailure that the handler threw. A crash or a missed deadline is a CaseFailure too.
  template <class Request>
  typename Request::Reply ask(const Request& request, double timeout_seconds) {
    return from_json<typename Request::Reply>(exchange(Request::op, to_json(request), timeout_seconds));
  }

  // False once a request has failed in a way that may have spoilt the process.
  bool is_sound() const { return sound_; }

 private:
  Json exchange(std::string_view op, const Json& request, double timeout_seconds);
  std::string read_reply(double timeout_seconds);

  Descriptor channel_;
  std::unique_ptr<Process> process_;
  bool sound_ = true;
};

// The worker's end.
class WorkerServer {
 public:
  template <class Request, class Handler>
  void on(Handler handler) {
    handlers_[std::string(Request::op)] = [handler](const Json& request) {
      return to_json(typename Request::Reply(handler(from_json<Request>(request))));
    };
  }

  // Answers requests until the parent hangs up.
  void serve() const;

 private:
  Json answer(const Json& message) const;

  std::map<std::string, std::function<Json(const Json&)>> handlers_;
};

}  // namespace cudaprobe
