// The causes that `doctor --python` names. The reports in tests/data/python were recorded from real environments. Each
// test that changes one says so: those causes have not been met in a real one.
#include "doctor/python.hpp"
#include "hand_made_machines.hpp"
#include "io/report_file.hpp"
#include "judge/health_verdict.hpp"

namespace cudaprobe::test {
namespace {

Report recorded_python(const std::string& name) {
  return load_reports(source_path("tests/data/python/" + name + ".json")).front();
}

TEST(RecordedPython, EachEnvironmentGetsItsCauseAndItsCommand) {
  for (const auto& [name, code, command] :
       {std::tuple{"cpu-torch", "python_cpu_build", "conda install -c conda-forge pytorch-gpu"},
        {"jax-without-plugin", "jax_plugin", "/bin/python -m pip install --upgrade 'jax[cuda13]'"},
        {"misconfigured", "jax_platforms", "unset JAX_PLATFORMS"}}) {
    const std::vector<Finding> findings = judge_python(recorded_python(name));
    EXPECT_THAT(codes_from(findings, Severity::error), Contains(code));
    EXPECT_THAT(words_of(findings, code), HasSubstr(command));
    EXPECT_FALSE(is_fault(findings.at(0))) << "the GPU is none the worse";
  }
}

TEST(RecordedPython, OnlyAFrameworkThatComputedHasNoFinding) {
  for (const auto& file : std::filesystem::directory_iterator(source_path("tests/data/python"))) {
    const Report report = recorded_python(file.path().stem());
    const std::vector<Finding> findings = judge_python(report);
    for (const Framework& framework : report.checkup->software.python->frameworks) {
      EXPECT_EQ(std::ranges::count(findings, python_subject + framework.name, &Finding::subject) == 0,
                framework.runs.at(0).stage == PythonStage::done)
          << file.path() << framework.name;
    }
  }
}

TEST(RecordedPython, ThreeFrameworksThatComputedOnAnH100HaveNoFinding) {
  const Report report = recorded_python("healthy");
  EXPECT_EQ(report.checkup->software.python->frameworks.size(), 3U);
  EXPECT_THAT(judge_python(report), IsEmpty());
}

// This PyTorch finds its own cuDNN first.
TEST(RecordedPython, ALibraryOfTheSameNameIsNotBlamedIfItChangesNothing) {
  const Report report = recorded_python("misconfigured");
  EXPECT_THAT(report.checkup->software.python->hiding_libraries, ElementsAre(HasSubstr("libcudnn.so.9")));
  EXPECT_THAT(codes_from(judge_python(report)), Not(Contains("python_library_hidden")));
}

TEST(RecordedPython, WithoutADriverTheFrameworksAreNotTheErrors) {
  const Report report = recorded_python("without-driver");
  EXPECT_THAT(codes_from(judge_python(report)), ElementsAre("python_no_gpu", "python_no_gpu", "python_no_gpu"));
  EXPECT_THAT(codes_from(judge_python(report), Severity::error), IsEmpty());
}

// Hand-made edits: the CUDA wheels that were recorded without a driver, put on the recorded H100.
class EditedPython : public ::testing::Test {
 protected:
  // Leaves only this framework, with a run that succeeded.
  Framework& keep(const std::string& name) {
    report = load_reports(source_path("tests/data/doctor/h100-busy-host.json")).front();
    report.checkup->software.python = recorded_python("without-driver").checkup->software.python;
    std::erase_if(python().frameworks, [&](const Framework& one) { return one.name != name; });
    python().packages.clear();
    FrameworkRun& run = python().frameworks.at(0).runs.at(0);
    run = {.device = 0, .stage = PythonStage::done, .architectures = run.architectures};
    return python().frameworks.at(0);
  }
  Framework& fail(const std::string& name, PythonStage stage, const std::string& error) {
    FrameworkRun& run = keep(name).runs.at(0);
    run = {run.device, Status::failed, stage, error, run.architectures};
    return python().frameworks.at(0);
  }
  PythonEnvironment& python() { return report.checkup->software.python.value(); }
  std::vector<std::string> codes() const { return codes_from(judge_python(report)); }
  std::string words() const { return words_of(judge_python(report), codes().at(0)); }

  Report report;
};

TEST_F(EditedPython, ABuildForANewerCudaIsSwappedForOneThatTheDriverRuns) {
  for (const auto& [name, command] :
       {std::pair{"torch", "whl/cu126"}, {"jax", "'jax[cuda12]'"}, {"cupy", "install cupy-cuda12x"}}) {
    fail(name, PythonStage::find_gpu, "the driver is too old").cuda_version = "13";
    report.environment.driver_cuda_version = "12.4";
    EXPECT_THAT(codes(), ElementsAre("python_cuda_too_new"));
    EXPECT_THAT(words(), HasSubstr(command));
  }
  fail("cupy", PythonStage::compute, "CUDADriverError: CUDA_ERROR_UNSUPPORTED_PTX_VERSION");
  EXPECT_THAT(codes(), ElementsAre("python_cuda_too_new"));
  keep("torch").cuda_version = "14.0";
  EXPECT_THAT(codes(), IsEmpty()) << "it ran, as it can with a compatibility library";
}

TEST_F(EditedPython, ABuildWithoutCodeForTheGpuIsNamed) {
  const auto cause = [&](const char* capability, std::vector<std::string> architectures) {
    Framework& torch = fail("torch", PythonStage::compute, "RuntimeError");
    torch.cuda_version = report.environment.driver_cuda_version = "12.8";
    torch.runs.at(0).architectures = std::move(architectures);
    report.devices.at(0).compute_capability = capability;
    return codes().at(0);
  };
  EXPECT_EQ(cause("12.0", {"sm_80", "sm_90"}), "python_no_code");
  EXPECT_THAT(words(), AllOf(HasSubstr("sm_80 and sm_90"), HasSubstr("whl/cu128")));
  EXPECT_EQ(cause("6.1", {"sm_70", "compute_120"}), "python_no_code");
  EXPECT_THAT(words(), HasSubstr("whl/cu126"));
  EXPECT_EQ(cause("10.3", {"sm_100a", "compute_90a"}), "python_no_code");
  EXPECT_EQ(cause("8.9", {"sm_86"}), "python_failed");
  EXPECT_EQ(cause("12.0", {"sm_90", "compute_90"}), "python_failed");
  fail("cupy", PythonStage::compute, "CUDA_ERROR_NO_BINARY_FOR_GPU: no kernel image is available");
  EXPECT_THAT(codes(), ElementsAre("python_no_code"));
}

TEST_F(EditedPython, MixedWheelsAreBlamedOnlyForAFailureAndOnlyIfTheyShareFiles) {
  const std::map<std::string, std::string> mixed{{"nvidia-cudnn-cu12", "9.1"}, {"nvidia-cudnn-cu13", "9.13"}};
  keep("torch");
  python().packages = mixed;
  EXPECT_THAT(codes_from(judge_python(report), Severity::info), ElementsAre("python_mixed_cuda"));
  EXPECT_THAT(codes(), IsEmpty());
  fail("torch", PythonStage::compute, "CUDNN_STATUS_NOT_INITIALIZED");
  python().packages = mixed;
  EXPECT_THAT(codes(), ElementsAre("python_mixed_cuda"));
  EXPECT_THAT(words(), HasSubstr("uninstall -y nvidia-cudnn-cu12 nvidia-cudnn-cu13 && "));
  python().packages = {{"nvidia-cublas-cu12", "12.8"}, {"nvidia-cublas", "13.0"}, {"nvidia-cudnn-cu13", "9.13"}};
  EXPECT_THAT(codes(), ElementsAre("python_failed"));
}

TEST_F(EditedPython, AFrameworkIsNotBlamedForTheDriverOrAFullGpu) {
  fail("torch", PythonStage::compute, "CUDA error: out of memory");
  EXPECT_THAT(words(), Not(HasSubstr("pip")));
  fail("torch", PythonStage::find_gpu, "Found no NVIDIA driver");
  report.checkup->checkups.clear();
  EXPECT_THAT(codes_from(judge_python(report), Severity::error), ElementsAre("python_no_gpu"));
}

TEST_F(EditedPython, JaxNeedsAPluginOfItsOwnVersionAndTheGpuFirstAmongItsPlatforms) {
  fail("jax", PythonStage::find_gpu, "Unknown backend cuda").cuda_version = "13";
  python().packages = {{"jaxlib", "0.8.1"}, {"jax-cuda13-plugin", "0.7.2"}};
  EXPECT_THAT(codes(), ElementsAre("jax_plugin"));
  keep("jax").runs.clear();
  python().variables = {{"JAX_PLATFORMS", "cuda,cpu"}};
  EXPECT_THAT(codes(), IsEmpty());
  python().variables = {{"JAX_PLATFORMS", "cpu,cuda"}};
  EXPECT_EQ(judge_python(report).at(0).severity, Severity::warning) << "nothing was run";
}

TEST_F(EditedPython, TheCommandSuitsTheInstallerAndTheShell) {
  Framework& torch = fail("torch", PythonStage::find_gpu, "this build has no CUDA");
  torch.has_cuda = false;
  torch.installer = "uv";
  python().interpreter = "/my envs/bin/python";
  python().packages = {{"torchvision", "0.24"}};
  EXPECT_THAT(words(), HasSubstr("uv pip install --python '/my envs/bin/python' --force-reinstall torch torchvision "));
}

TEST(PythonFolders, GiveEachFrameworksVersionAndItsCuda) {
  const Scratch root;
  for (const char* file :
       {"a/torch/__init__.py", "b/torch/__init__.py", "b/jax/__init__.py", "b/cupy/__init__.py",
        "b/jax-0.8.1.dist-info/RECORD", "b/jax_cuda13_plugin-0.8.1.dist-info/RECORD", "b/numpy-2.0.dist-info/RECORD"}) {
    root.write(file, "");
  }
  root.write("b/cupy_cuda12x-13.6.0.dist-info/INSTALLER", "uv\n");
  root.write("a/torch/version.py",
             "__all__ = ['cuda']\r\n__version__ = \"2.9.0+cu128\"\r\ncuda: Optional[str] = '12.8'\r\n");
  root.write("b/torch/version.py", "__version__ = '1.0'\ncuda = None\n");
  const PythonEnvironment python = read_python_folders("python", {root.path("a"), root.path("absent"), root.path("b")});
  std::vector<std::string> facts;
  facts.reserve(python.frameworks.size());
  for (const Framework& one : python.frameworks)
    facts.push_back(fmt::format("{} {} {} {}", one.name, *one.version, *one.cuda_version, one.installer.value_or("?")));
  EXPECT_THAT(facts, ElementsAre("torch 2.9.0+cu128 12.8 ?", "jax 0.8.1 13 ?", "cupy 13.6.0 12 uv"));
  EXPECT_FALSE(python.packages.contains("numpy"));
}

}  // namespace
}  // namespace cudaprobe::test
