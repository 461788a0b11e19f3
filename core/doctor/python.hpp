// Why PyTorch, JAX or CuPy sees no GPU: what a Python environment's files show, and what each framework does when run.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "model/report.hpp"

namespace cudaprobe {

// Reads files only. `folders` hold packages, in the order in which Python searches them.
PythonEnvironment read_python_folders(std::string interpreter, const std::vector<std::filesystem::path>& folders);

// The activated environment, or else that of the python3 on PATH. Starts no process.
std::optional<PythonEnvironment> read_active_python();

// Asks the interpreter where its packages are, and imports none of them. It may be a path, a name on PATH or an
// environment's folder. Throws a bad_input error unless it answers as a Python.
PythonEnvironment ask_python(const std::string& interpreter, double timeout_seconds);

// Adds each framework's runs: one on a GPU of each compute capability, each in a process of its own.
void run_frameworks(PythonEnvironment& python, const std::vector<DeviceInfo>& devices, double timeout_seconds);

// What a run showed is an error, and what only the files show is at most a warning. Requires report.checkup.
std::vector<Finding> judge_python(const Report& report);

// "PyTorch"
std::string framework_title(const Framework& framework);

// Quoted if a shell needs that.
std::string shell_word(const std::string& text);

}  // namespace cudaprobe
