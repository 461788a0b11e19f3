#include "doctor/python.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "io/files.hpp"
#include "io/host.hpp"
#include "io/python_folders.hpp"

namespace cudaprobe {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

struct Distribution {
  std::string version;
  fs::path metadata;
};
using Distributions = std::map<std::string, Distribution>;

// From folders such as "nvidia_cudnn_cu12-9.1.0.70.dist-info". The first of a name is the one that Python finds.
Distributions find_distributions(const std::vector<fs::path>& folders) {
  Distributions found;
  for (const fs::path& folder : folders) {
    for (const fs::path& entry : entries_of(folder)) {
      if (entry.extension() != ".dist-info" && entry.extension() != ".egg-info") continue;
      const auto parts = split(entry.stem().string(), "-");
      const std::string name = replace_all(to_lower(parts.front()), "_", "-");
      const bool matters = std::ranges::any_of(std::array{"torch", "jax", "cupy", "nvidia-"},
                                               [&](const char* start) { return name.starts_with(start); });
      if (matters && parts.size() > 1) found.try_emplace(name, Distribution{parts[1], entry});
    }
  }
  return found;
}

// Such as cupy-cuda12x, with the "12". Of several, the newest CUDA's.
std::optional<std::pair<std::string, std::string>> cuda_variant(const Distributions& all, const std::string& start) {
  std::optional<std::pair<std::string, std::string>> variant;
  for (const auto& [name, distribution] : all) {
    if (!name.starts_with(start)) continue;
    if (const std::string major = name.substr(start.size(), 2); to_integer(major)) variant = {name, major};
  }
  return variant;
}

Framework describe_framework(const fs::path& package, const Distributions& all) {
  Framework framework{.name = package.filename()};
  std::string distribution = framework.name;
  if (framework.name == "torch") {
    framework.version = assigned_value(package / "version.py", "__version__");
    const auto cuda = assigned_value(package / "version.py", "cuda");
    if (cuda) framework.has_cuda = cuda != "None";
    if (framework.has_cuda == true) framework.cuda_version = cuda;
  } else if (const auto variant = cuda_variant(all, framework.name + "-cuda")) {
    framework.has_cuda = true;
    framework.cuda_version = variant->second;
    if (!all.contains(distribution)) distribution = variant->first;
  } else if (framework.name == "jax" && all.contains("jaxlib")) {
    // Before it had plugins, jaxlib itself was built for CUDA.
    framework.has_cuda = all.at("jaxlib").version.find("cuda") != std::string::npos;
  }
  if (const auto installed = all.find(distribution); installed != all.end()) {
    if (!framework.version) framework.version = installed->second.version;
    if (const auto tool = read_system_file(installed->second.metadata / "INSTALLER")) framework.installer = trim(*tool);
  }
  return framework;
}

// For most libraries the loader tries LD_LIBRARY_PATH before a wheel's own folders, and takes a file of the same name.
void find_hiding_libraries(const std::vector<fs::path>& folders, PythonEnvironment& python) {
  std::multimap<fs::path, fs::path> own;
  for (const fs::path& folder : folders) {
    std::vector<fs::path> wheels = entries_of(folder / "nvidia");
    wheels.push_back(folder / "torch");
    for (const fs::path& wheel : wheels) {
      for (const fs::path& file : entries_of(wheel / "lib")) {
        if (file.filename().string().find(".so") != std::string::npos) own.emplace(file.filename(), file);
      }
    }
  }
  std::vector<std::string> harmless;
  for (const std::string& folder : split(environment_variable("LD_LIBRARY_PATH").value_or(""), ":")) {
    const size_t known = python.hiding_libraries.size();
    for (const fs::path& file : entries_of(folder)) {
      const auto [first, last] = own.equal_range(file.filename());
      const auto is_same_file = [&](const auto& entry) {
        std::error_code ignored;
        return fs::equivalent(entry.second, file, ignored);
      };
      if (first != last && std::none_of(first, last, is_same_file)) python.hiding_libraries.push_back(file);
    }
    if (python.hiding_libraries.size() == known && !folder.empty()) harmless.push_back(folder);
  }
  if (!python.hiding_libraries.empty()) python.library_path_without_them = join(harmless, ":");
}

}  // namespace

PythonEnvironment read_python_folders(std::string interpreter, const std::vector<fs::path>& folders) {
  PythonEnvironment python{.interpreter = std::move(interpreter)};
  const Distributions distributions = find_distributions(folders);
  for (const auto& [name, distribution] : distributions) python.packages[name] = distribution.version;
  for (const char* name : {"torch", "jax", "cupy"}) {
    const auto home =
        std::ranges::find_if(folders, [&](const fs::path& one) { return is_there(one / name / "__init__.py"); });
    if (home != folders.end()) python.frameworks.push_back(describe_framework(*home / name, distributions));
  }
  for (const char* name : {"JAX_PLATFORMS", "JAX_PLATFORM_NAME"}) {
    if (const auto value = environment_variable(name)) python.variables[name] = *value;
  }
  find_hiding_libraries(folders, python);
  return python;
}

std::optional<PythonEnvironment> read_active_python() {
  const auto interpreter = active_interpreter();
  if (!interpreter) return std::nullopt;
  return read_python_folders(*interpreter, package_folders_of(*interpreter));
}

}  // namespace cudaprobe
