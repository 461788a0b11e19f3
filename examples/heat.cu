// Heat spreads through a plate that also cools. It is slow on purpose: docs/walkthrough.md speeds it up.
#include <cmath>
#include <cstdio>
#include <cstdlib>

#define CHECK(call) check(call, __LINE__)

constexpr int kSide = 4096;  // a power of two; the plate's edges wrap around
constexpr int kCells = kSide * kSide;
constexpr size_t kBytes = kCells * sizeof(float);
constexpr int kFrames = 50;
constexpr int kStepsPerFrame = 10;
constexpr float kSpread = 0.2f;
constexpr float kKept = 0.999f;
constexpr double kAngle = 2 * M_PI / 128;

__global__ void diffuse(const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= kCells) return;
  const int row = i % kSide, col = i / kSide;
  const int up = (row - 1) & (kSide - 1), down = (row + 1) & (kSide - 1);
  const int left = (col - 1) & (kSide - 1), right = (col + 1) & (kSide - 1);
  float sum = in[up * kSide + col] + in[down * kSide + col];
  sum += in[row * kSide + left] + in[row * kSide + right];
  out[row * kSide + col] = (1 - 4 * kSpread) * in[row * kSide + col] + kSpread * sum;
}

__global__ void cool(const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < kCells) out[i] = kKept * in[i];
}

void check(cudaError_t status, int line) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "heat.cu:%d: %s\n", line, cudaGetErrorString(status));
  std::exit(1);
}

// The plate starts as a single wave, which keeps its shape and fades by a known factor in each step.
double exact(int cell, int steps) {
  const double fade = kKept * (1 - 4 * kSpread * (1 - std::cos(kAngle)));
  return std::pow(fade, steps) * std::cos(kAngle * (cell / kSide + cell % kSide));
}

int main() {
  float *plate, *scratch;
  CHECK(cudaMalloc(&plate, kBytes));
  CHECK(cudaMalloc(&scratch, kBytes));
  float* frame = new float[kCells];
  for (int i = 0; i < kCells; ++i) frame[i] = i < kSide ? exact(i, 0) : frame[(i / kSide + i) % kSide];
  CHECK(cudaMemcpy(plate, frame, kBytes, cudaMemcpyHostToDevice));

  constexpr int kDiffuseBlock = 256;
  constexpr int kCoolBlock = 32;
  int wrong = 0;
  for (int f = 1; f <= kFrames; ++f) {
    for (int step = 0; step < kStepsPerFrame; ++step) {
      diffuse<<<(kCells + kDiffuseBlock - 1) / kDiffuseBlock, kDiffuseBlock>>>(plate, scratch);
      cool<<<(kCells + kCoolBlock - 1) / kCoolBlock, kCoolBlock>>>(scratch, plate);
      CHECK(cudaGetLastError());
    }
    CHECK(cudaMemcpy(frame, plate, kBytes, cudaMemcpyDeviceToHost));
    for (int i = f; i < kCells; i += 9973) wrong += !(std::abs(frame[i] - exact(i, f * kStepsPerFrame)) < 1e-4);
  }

  delete[] frame;
  CHECK(cudaFree(scratch));
  CHECK(cudaFree(plate));
  std::printf("%d frames, %d wrong samples\n", kFrames, wrong);
  return wrong == 0 ? 0 : 1;
}
