#include "doctor/python.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <map>
#include <set>

#include "base/json.hpp"
#include "base/text.hpp"
#include "io/descriptor.hpp"
#include "io/files.hpp"
#include "io/log.hpp"
#include "io/python_folders.hpp"
#include "run/process.hpp"

namespace cudaprobe {
namespace {

// It writes a line of JSON to descriptor 3 at each step, so that a crash or a hang leaves what came before.
constexpr const char* python_script = R"py(
import sys
if sys.path[:1] == [""]:
    del sys.path[0]  # a folder called torch where cudaprobe was started is not the package
import importlib.util, json, logging, os

def say(**facts):
    os.write(3, (json.dumps(facts) + "\n").encode())

def survey():
    folders = list(sys.path)
    for name in ("torch", "jax", "cupy"):
        spec = importlib.util.find_spec(name)
        if spec and spec.origin:  # an editable install is not on the path
            folders.append(os.path.dirname(os.path.dirname(spec.origin)))
    say(folders=folders)

# Small whole numbers, whose products are exact in every precision that a framework may choose.
SIDE = 32
MATRIX = [[float((3 * row + 5 * column) % 7) for column in range(SIDE)] for row in range(SIDE)]
SQUARE = [[sum(a * b for a, b in zip(row, column)) for column in zip(*MATRIX)] for row in MATRIX]

def with_torch():
    import torch
    say(stage="find-gpu", architectures=(getattr(torch._C, "_cuda_getArchFlags", str)() or "").split())
    if torch.version.cuda is None:
        raise RuntimeError("this build has no CUDA")
    torch.cuda.init()
    say(stage="compute")
    matrix = torch.tensor(MATRIX, device="cuda")
    # A filter of one 1 changes nothing, but it goes through cuDNN as the product goes through cuBLAS.
    return torch.nn.functional.conv2d((matrix @ matrix)[None, None], matrix.new_ones(1, 1, 1, 1))[0, 0].tolist()

def with_jax():
    # JAX logs why its plugin did not start, and goes on with the CPU.
    logged = []
    handler = logging.Handler(logging.WARNING)
    handler.emit = lambda record: logged.append(record.exc_info[1]) if record.exc_info else None
    logging.getLogger("jax").addHandler(handler)
    import jax
    say(stage="find-gpu")
    platform = jax.devices()[0].platform
    if platform not in ("gpu", "cuda"):
        if logged:
            raise logged[0]
        jax.devices("cuda")
        raise RuntimeError("its default platform is " + platform)
    say(stage="compute")
    matrix = jax.numpy.array(MATRIX)
    return (matrix @ matrix + 0).tolist()

def with_cupy():
    import cupy
    say(stage="find-gpu")
    cupy.cuda.runtime.getDeviceCount()
    say(stage="compute")
    matrix = cupy.array(MATRIX, dtype="float32")
    return (matrix @ matrix + 0).tolist()  # the sum is a kernel that NVRTC compiles

if sys.argv[1] == "survey":
    survey()
else:
    try:
        if globals()["with_" + sys.argv[1]]() == SQUARE:
            say(stage="done")
        else:
            say(status="wrong_result", error="the product of two matrices was wrong")
    except Exception as error:
        say(status="failed", error="%s: %s" % (type(error).__name__, error))
os._exit(0)  # tearing a framework down takes time and shows nothing
)py";

struct ScriptOutcome {
  Json facts = Json::object();     // a later line's replace an earlier one's
  std::optional<int> wait_status;  // empty if it missed the deadline
  std::string last_words;          // the last line that it printed
};

// On one line, and short enough to read.
std::string condense(const std::string& text) {
  constexpr size_t longest_bytes = 500;
  auto words = split(replace_all(text, "\n", " "), " ");
  std::erase(words, "");
  const std::string line = join(words, " ");
  return line.size() <= longest_bytes ? line : line.substr(0, line.rfind(' ', longest_bytes)) + " ...";
}

// Its output goes to files, so that it never waits for us, and a child that it leaves behind cannot hold us up.
ScriptOutcome run_script(const std::string& interpreter, const std::string& task,
                         const std::map<std::string, std::string>& variables, double timeout_seconds) {
  constexpr int answer_descriptor = 3;
  const TemporaryFolder folder;
  const auto create = [&folder](const char* name) {
    Descriptor file(::open((folder.path() / name).c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    if (!file) throw Error(error_code::write_failed, "cannot write a temporary file: " + last_system_error());
    return file;
  };
  const Descriptor answers = create("answers");
  const Descriptor printed = create("printed");
  ScriptOutcome outcome;
  {
    Process process({{interpreter, "-c", python_script, task},
                     variables,
                     {{STDERR_FILENO, printed.get()}, {answer_descriptor, answers.get()}}});
    for (Deadline deadline(timeout_seconds); !outcome.wait_status && deadline.seconds_left() > 0;) {
      throw_if_interrupted();
      outcome.wait_status = process.wait(Deadline::longest_wait_seconds);
    }
  }
  folder.require_room();
  for (const std::string& line : split(read_system_file(folder.path() / "answers").value_or(""), "\n")) {
    const Json facts = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (facts.is_object()) outcome.facts.update(facts);
  }
  const std::string words = trim(read_system_file(folder.path() / "printed").value_or(""));
  log::debug(fmt::format("python {}: {} {}", task, compact_json(outcome.facts), words));
  outcome.last_words = condense(split(words, "\n").back());
  return outcome;
}

std::string describe_ending(const ScriptOutcome& outcome, double timeout_seconds) {
  if (!outcome.wait_status) return fmt::format("it did not finish within {:g} s", timeout_seconds);
  return fmt::format("it {}{}", describe_exit(*outcome.wait_status),
                     outcome.last_words.empty() ? "" : " after printing: " + outcome.last_words);
}

FrameworkRun run_framework(const PythonEnvironment& python, const Framework& framework,
                           const std::map<std::string, std::string>& variables, double timeout_seconds) {
  const ScriptOutcome outcome = run_script(python.interpreter, framework.name, variables, timeout_seconds);
  auto run = from_json<FrameworkRun>(outcome.facts);
  if (run.error) run.error = condense(*run.error);
  if (run.status == Status::ok && run.stage != PythonStage::done) {
    run.status = outcome.wait_status ? Status::crashed : Status::timed_out;
    run.error = describe_ending(outcome, timeout_seconds);
  }
  return run;
}

// Links are not followed: a virtual environment's interpreter finds its packages by the path that it is run by.
std::string locate_interpreter(const std::string& given) {
  std::error_code ignored;
  std::filesystem::path path = given;
  if (const auto found = given.find('/') == std::string::npos ? find_on_path(given) : std::nullopt) {
    path = *found;
  } else if (std::filesystem::is_directory(path, ignored)) {
    path /= "bin/python";
  }
  if (::access(path.c_str(), X_OK) != 0) {
    throw input_error(fmt::format("--python: cannot run '{}': {}", path.string(), last_system_error()),
                      "Give an interpreter's path, its name on PATH, or an environment's folder.");
  }
  return std::filesystem::absolute(path, ignored);
}

}  // namespace

PythonEnvironment ask_python(const std::string& interpreter, double timeout_seconds) {
  const std::string path = locate_interpreter(interpreter);
  const ScriptOutcome outcome = run_script(path, "survey", {}, timeout_seconds);
  if (!outcome.facts.contains("folders")) {
    throw input_error(
        fmt::format("--python: {} did not answer as a Python 3: {}", path, describe_ending(outcome, timeout_seconds)));
  }
  const auto folders = from_json<std::vector<std::string>>(outcome.facts.at("folders"));
  PythonEnvironment python = read_python_folders(path, {folders.begin(), folders.end()});
  python.asked = true;
  return python;
}

void run_frameworks(PythonEnvironment& python, const std::vector<DeviceInfo>& devices, double timeout_seconds) {
  std::vector<const DeviceInfo*> gpus;
  std::set<std::optional<std::string>> capabilities;
  for (const DeviceInfo& device : devices) {
    if (capabilities.insert(device.compute_capability).second) gpus.push_back(&device);
  }
  if (gpus.empty()) gpus.push_back(nullptr);
  for (Framework& framework : python.frameworks) {
    for (const DeviceInfo* gpu : gpus) {
      // JAX would take three quarters of the memory, and a kernel from CuPy's cache would not show that NVRTC works.
      std::map<std::string, std::string> variables{{"XLA_PYTHON_CLIENT_PREALLOCATE", "false"},
                                                   {"CUPY_CACHE_IN_MEMORY", "1"}};
      if (gpu != nullptr && gpu->uuid) variables["CUDA_VISIBLE_DEVICES"] = *gpu->uuid;
      FrameworkRun& run = framework.runs.emplace_back(run_framework(python, framework, variables, timeout_seconds));
      if (gpu != nullptr) run.device = gpu->index;
      // Whether a library of the same name is at fault shows only by going without it.
      if (run.status != Status::ok && python.library_path_without_them) {
        variables["LD_LIBRARY_PATH"] = *python.library_path_without_them;
        run.stage_with_own_libraries = run_framework(python, framework, variables, timeout_seconds).stage;
      }
      if (run.stage == PythonStage::import) break;
    }
  }
}

}  // namespace cudaprobe
