// Voting and restarts in a sweep of the user's kernel, with scripted replies.
#include "app/catalog.hpp"
#include "io/report_file.hpp"
#include "judge/conclusions.hpp"
#include "judge/criteria.hpp"
#include "judge/live_run.hpp"
#include "model/report_json.hpp"
#include "render/formats/formats.hpp"
#include "scripted_workers.hpp"
#include "support/expectations.hpp"
#include "support/sweeps.hpp"
#include "tune/params.hpp"
#include "tune/replay/requests.hpp"
#include "tune/search/file_sweep.hpp"
#include "tune/verify/signed_inputs.hpp"

namespace cudaprobe::test {
namespace {

// A configuration is known by its threads. Its output is a letter, or '!' where it kills the worker.
class ScriptedSweep : public ::testing::Test {
 protected:
  ScriptedSweep() {
    workers.on_start = [this] { prepared.reset(); };
    workers.server.on<PrepareKernelRequest>([this](const PrepareKernelRequest& request) {
      prepared = request;
      return true;
    });
    workers.server.on<TrialRequest>([this](const TrialRequest& request) {
      return TrialOutcome{.mismatch = mismatch_of(request.id), .changed_something = true};
    });
    workers.amend = [this](Result& result) {
      if (!prepared.value().reference) result.verified.reset();
      if (const auto mismatch = mismatch_of(result.id)) set_failure(result, Status::wrong_result, *mismatch);
    };
  }

  char output_of(const std::string& id) const {
    return outputs.at(prepared.value().spec.configurations.at(id).geometry.block[0] / 32 - 1);
  }

  std::optional<std::string> mismatch_of(const std::string& id) const {
    if (output_of(id) == '!') throw ScriptedWorkers::Death{};
    if (!prepared->reference || output_of(*prepared->reference) == output_of(id)) return std::nullopt;
    return "it differs";
  }

  // The statuses' first letters.
  std::string sweep(const std::string& scripted_outputs, int launches = 1) {
    outputs = scripted_outputs;
    FileSweepOptions options{.path = build_path("tests/increment.cubin")};
    options.sizes = {{4096}};
    options.launch.blocks = parse_block_formulas("32.." + std::to_string(32 * outputs.size()));
    for (const char* text : {"0=u32:random", "1=u32:4096"}) options.values.arguments.push_back(parse_assignment(text));
    std::vector<Measurement> measurements;
    measurements.reserve(launches);
    for (int launch = 0; launch < launches; ++launch) {
      measurements.emplace_back(
          [file = std::make_shared<FileSweep>(options)](Supervisor& supervisor, const DeviceInfo& device) {
            file->run(supervisor, device);
          });
    }
    run_live({measurements, DeviceSelection("0"), {}, nullptr, workers.opener()}, probe_criteria(), report);
    std::string letters;
    for (const Result& result : report.results) letters += name_of(result.status).front();
    return letters;
  }

  ScriptedWorkers workers;
  std::optional<PrepareKernelRequest> prepared;
  std::string outputs;
  Report report;
};

TEST_F(ScriptedSweep, WarnsOfMpsOnStderr) {
  for (const bool mps : {false, true}) {
    report = {};
    workers.devices[0].mps = mps;
    ::testing::internal::CaptureStderr();
    sweep("aa");
    EXPECT_EQ(::testing::internal::GetCapturedStderr().find("MPS") != std::string::npos, mps);
  }
}

TEST_F(ScriptedSweep, TheMajorityIsTheReferenceOnEveryWorker) {
  EXPECT_EQ(sweep("a!baa"), "ocwoo");
  EXPECT_EQ(workers.started, 2);
  EXPECT_EQ(report.results[0].verified, true);
  EXPECT_TRUE(measurements_succeeded(report, probe_criteria()));
}

TEST_F(ScriptedSweep, ATieVerifiesNothing) {
  sweep("aabb");
  for (const Result& result : report.results) EXPECT_NE(result.verified, true);
  EXPECT_THAT(finding_text(report, "no_agreement"), Not(IsEmpty()));
}

TEST_F(ScriptedSweep, WithoutAMajorityNothingIsTimedOrRecommended) {
  for (const char* scattered : {"aabcd", "aaabcd", "a!!"}) {
    report = {};
    sweep(scattered);
    EXPECT_TRUE(lacks_winner(report)) << scattered;
    for (const Result& result : report.results)
      EXPECT_FALSE(result.value || result.sweep->rank || result.sweep->launch);
    EXPECT_THAT(finding_text(report, "best_block"), IsEmpty());
    EXPECT_THAT(report.findings.back().advice.value(), ::testing::EndsWith("--no-verify ranks them all as unchecked."));
  }
}

TEST_F(ScriptedSweep, OneConfigurationIsTimedAsUnchecked) {
  sweep("a");
  EXPECT_FALSE(lacks_winner(report));
  EXPECT_THAT(finding_text(report, "best_block"), HasSubstr("unchecked"));
}

// Each warp does one row of 4096.
TEST_F(ScriptedSweep, OutputsThatAgreeOnPartOfTheWorkHaveNoWinner) {
  workers.server.on<TrialRequest>([this](const TrialRequest& request) {
    const LaunchConfiguration& launch = prepared.value().spec.configurations.at(request.id);
    const int64_t rows =
        std::min<int64_t>(4096, request.grid.value_or(launch.geometry.grid)[0] * launch.geometry.block[0] / 32);
    return TrialOutcome{.changed_something = true,
                        .facts = {.outputs = {{.name = "argument 0",
                                               .elements = 4096,
                                               .written = rows,
                                               .sums = {static_cast<double>(rows)},
                                               .scales = {0}}}},
                        .totals = {{"argument 0", {.last = rows - 1}}}};
  });
  sweep("aa");
  EXPECT_TRUE(lacks_winner(report));
  EXPECT_THAT(finding_text(report, "grid_too_small"),
              AllOf(HasSubstr("3.1%"), HasSubstr("'cdiv(32*4096, blockDim.x)'")));
}

// Blocks of 96 and 192 threads lose the same elements, and would outvote the one that does not.
TEST_F(ScriptedSweep, AMajorityThatDropsElementsLoses) {
  workers.server.on<TrialRequest>([](const TrialRequest& /*request*/) {
    return TrialOutcome{.changed_something = true,
                        .facts = {.outputs = {{.name = "argument 0", .elements = 4096, .written = 1}}},
                        .totals = {{"argument 0", {}}}};
  });
  workers.server.on<ImpulseRequest>([this](const ImpulseRequest& request) {
    ImpulseOutcome outcome{"x", 4096};
    for (int64_t impulse = 0; impulse < request.impulses; ++impulse) {
      const bool is_dropped = output_of(request.id) == 'd' && impulse_position(impulse, 4096) == 2048 + 77;
      outcome.responses += is_dropped ? impulse_response::stayed : impulse_response::moved;
    }
    return outcome;
  });
  EXPECT_EQ(sweep("aaddd"), "oowww");
  EXPECT_THAT(report.results[2].reason.value(), HasSubstr("drops elements of x"));
}

TEST_F(ScriptedSweep, TwoLaunchesOfOneKernelShareAWorkerButNoId) {
  EXPECT_EQ(sweep("aa", 2), "oooo");
  EXPECT_EQ(workers.started, 1);
  const Report saved = read_report_json(write_report_json({report})).at(0);
  EXPECT_EQ(saved.results[0].id, "sweep/increment/block=32x1x1/size=4096");
  EXPECT_EQ(saved.results[2].id, "sweep/increment#2/block=32x1x1/size=4096");
  EXPECT_EQ(saved.swept_files.at(1).kernel, "increment");
  EXPECT_THAT(format_named("table").render({saved}, {probe_views()}),
              AllOf(HasSubstr("increment in "), HasSubstr("increment#2 in ")));
  EXPECT_EQ(std::ranges::count(saved.findings, "best_block", &Finding::code), 2);
}

TEST_F(ScriptedSweep, RowsTimedInTwoWaysAreNotRanked) {
  workers.amend = [](Result& result) {
    result.method.clock = sweep_params(result).block->at(0) > 32 ? "events" : "gated-events";
  };
  sweep("aaa");
  EXPECT_FALSE(report.results[0].sweep->rank);
  EXPECT_THAT(finding_text(report, "best_block"), IsEmpty());
  EXPECT_THAT(finding_text(report, "mixed_clocks"), HasSubstr("events and gated-events"));
}

// The new version differs where x is signed. The old one faults where y is.
TEST_F(ScriptedSweep, SignedInputsGoToTheBuffersThatTheOldVersionTakesThemIn) {
  workers.server.on<TrialRequest>([this](const TrialRequest& request) {
    const std::vector<BufferInput>& buffers = prepared.value().spec.inputs.buffers;
    if (buffers[1].contents.low < 0) throw ScriptedWorkers::Death{};
    const bool differs = request.id == "new" && prepared->reference && buffers[0].contents.low < 0;
    return TrialOutcome{.mismatch = differs ? std::optional("it differs") : std::nullopt};
  });
  std::vector<Result> rows{{.id = "new"}, {.id = "same"}};
  const auto compare = [&](Supervisor& supervisor, const DeviceInfo& device) {
    const KernelInputs inputs{{{{.label = "x", .low = 0, .uneven = true}}, {{.label = "y", .low = 0, .uneven = true}}}};
    KernelRunner runner(supervisor, device, {.spec = {inputs}, .reference = "old"});
    EXPECT_EQ(compare_on_signed_inputs(runner, rows, "old"), "x");
    EXPECT_EQ(to_json(runner.spec().inputs), to_json(inputs));
  };
  run_live({{compare}, DeviceSelection("0"), {}, nullptr, workers.opener()}, probe_criteria(), report);
  EXPECT_EQ(std::pair(rows[0].status, rows[1].status), std::pair(Status::wrong_result, Status::ok));
}

TEST(UsersKernel, IsNotTakenForTheStudyOfItsName) {
  for (const std::string name : {"scaling", "divergence"}) {
    Report report = load_reports(source_path("tests/data/patterns/" + name + ".json")).at(0);
    report.findings.clear();
    report.swept_files.push_back({.kernel = name, .name = name});
    draw_conclusions(report, probe_criteria());
    EXPECT_EQ(report.findings.at(0).code, "best_block");
    EXPECT_THAT(format_named("table").render({report}, {probe_views()}), HasSubstr("Rank"));
  }
}

TEST(LaunchSpec, AnArgumentCanPointIntoABuffer) {
  std::array<char, 64> memory{};
  const Contents pointer{"p", ElementType::u64, 1, Fill::listed, {{.bytes = 8, .buffer = 0, .buffer_offset = 24}}};
  const std::string bytes = listed_bytes(from_json<Contents>(to_json(pointer)), {memory.data()});
  char* address = nullptr;
  std::memcpy(static_cast<void*>(&address), bytes.data(), sizeof(address));
  EXPECT_EQ(address - memory.data(), 24);
}

}  // namespace
}  // namespace cudaprobe::test
