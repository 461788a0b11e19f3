#include "io/python_folders.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "io/files.hpp"
#include "io/host.hpp"

namespace cudaprobe {
namespace {

namespace fs = std::filesystem;

// `version` is as "python3.12", or empty for any. Debian keeps some packages for every version.
void add_site_folders(const fs::path& prefix, const std::string& version, std::vector<fs::path>& folders) {
  for (const char* libraries : {"local/lib", "lib", "lib64"}) {
    for (const fs::path& folder : entries_of(prefix / libraries)) {
      const std::string name = folder.filename();
      if (!name.starts_with("python3") || (!version.empty() && name != version && name != "python3")) continue;
      folders.insert(folders.end(), {folder / "site-packages", folder / "dist-packages"});
    }
  }
}

bool holds_our_wheel(const fs::path& folder) {
  return std::ranges::any_of(entries_of(folder), [](const fs::path& entry) {
    return entry.extension() == ".dist-info" && entry.filename().string().starts_with("cudaprobe-");
  });
}

std::vector<fs::path> site_folders_of(const fs::path& interpreter) {
  std::error_code ignored;
  const fs::path program = fs::canonical(interpreter, ignored);
  const std::string version = program.filename().string().starts_with("python3.") ? program.filename() : "";
  const fs::path environment = interpreter.parent_path().parent_path();
  const auto sees_system = assigned_value(environment / "pyvenv.cfg", "include-system-site-packages");

  std::vector<fs::path> folders;
  if (sees_system) add_site_folders(environment, version, folders);
  if (sees_system != "false") {
    const auto home = environment_variable("HOME");
    if (home && !version.empty() && !environment_variable("PYTHONNOUSERSITE"))
      add_site_folders(*home + "/.local", version, folders);
    add_site_folders(program.parent_path().parent_path(), version, folders);
  }
  return folders;
}

}  // namespace

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator(); entry.increment(error))
    entries.push_back(entry->path());
  std::ranges::sort(entries);
  return entries;
}

std::optional<std::string> assigned_value(const fs::path& file, std::string_view name) {
  for (const std::string& line : split(read_system_file(file).value_or(""), "\n")) {
    const size_t equals = line.find('=');
    if (equals == std::string::npos || split(line.substr(0, equals), ":").front() != name) continue;
    return trim(replace_all(replace_all(line.substr(equals + 1), "'", ""), "\"", ""));
  }
  return std::nullopt;
}

std::optional<fs::path> find_on_path(const std::string& name) {
  for (const std::string& folder : split(environment_variable("PATH").value_or(""), ":")) {
    fs::path program = fs::path(folder) / name;
    if (std::error_code ignored;
        !folder.empty() && fs::is_regular_file(program, ignored) && ::access(program.c_str(), X_OK) == 0)
      return program;
  }
  return std::nullopt;
}

std::optional<fs::path> active_interpreter() {
  std::error_code ignored;
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const fs::path environment = environment_variable(variable).value_or("");
    if (!environment.empty() && fs::exists(environment / "bin/python", ignored)) return environment / "bin/python";
  }
  return find_on_path("python3");
}

std::vector<fs::path> package_folders_of(const fs::path& interpreter) {
  std::vector<fs::path> folders;
  for (const std::string& folder : split(environment_variable("PYTHONPATH").value_or(""), ":")) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  std::ranges::copy(site_folders_of(interpreter), std::back_inserter(folders));
  return folders;
}

std::vector<fs::path> own_package_folders(const fs::path& program) {
  std::error_code ignored;
  // uv tool and pipx put a link on PATH.
  const fs::path bin = fs::canonical(program, ignored).parent_path();
  if (bin.filename() != "bin") return {};
  const fs::path prefix = bin.parent_path();
  std::vector<fs::path> of_any_version;
  add_site_folders(prefix, "", of_any_version);
  const auto home = std::ranges::find_if(of_any_version, holds_our_wheel);
  if (home == of_any_version.end()) return {};
  // A virtual environment may also see the system's packages.
  if (fs::exists(prefix / "pyvenv.cfg", ignored)) return site_folders_of(bin / "python");
  std::vector<fs::path> folders;
  add_site_folders(prefix, home->parent_path().filename(), folders);
  return folders;
}

std::vector<fs::path> active_package_folders() {
  const auto interpreter = active_interpreter();
  return interpreter && interpreter->is_absolute() ? package_folders_of(*interpreter) : std::vector<fs::path>{};
}

}  // namespace cudaprobe
