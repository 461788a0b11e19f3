// Programs in which some block is wrong on launch 187 of 200 alone. Usage: late_fault wide|stray|uneven|trap|endless
// [FILE]
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

constexpr int launches = 200;
constexpr int odd_launch = 187;
constexpr int n = 1 << 22;

// A block for each row, and a thread for each column.
__global__ void add_to_rows(float* x, int columns) {
  if (threadIdx.x < columns) x[blockIdx.x * 256 + threadIdx.x] += 1;
}

// It has no bounds test.
__global__ void add_to_all(float* x, int fatal_block) {
  if (blockDim.x == fatal_block) __trap();
  x[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

// Its bounds test fits only the largest array.
__global__ void add_up_to_n(float* x) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] += 1;
}

float* zeros(int count) {
  float* x = nullptr;
  cudaMalloc(&x, count * sizeof(float));
  cudaMemset(x, 0, count * sizeof(float));
  return x;
}

double sum_of(const float* x, int count) {
  std::vector<float> values(count, -1);
  cudaMemcpy(values.data(), x, count * sizeof(float), cudaMemcpyDefault);
  double sum = 0;
  for (const float value : values) sum += value;
  return sum;
}

int main(int argc, char** argv) {
  const std::string mode = argv[1];
  std::FILE* const file = argc > 2 ? std::fopen(argv[2], "w") : stdout;
  float* const x = zeros(n);
  float* const small = zeros(128);
  float* const neighbour = zeros(1024);
  float* const last = zeros(128);
  double wanted = 0;
  for (int launch = 1; launch <= launches; ++launch) {
    const bool is_odd = launch == odd_launch;
    if (mode == "wide") {
      add_to_rows<<<n / 256, 1024>>>(x, is_odd ? 200 : 100);
      wanted += n / 256 * (is_odd ? 200 : 100);
    } else if (mode == "stray") {
      add_up_to_n<<<is_odd ? 4 : n / 32, 32>>>(is_odd ? small : x);
      wanted += is_odd ? 0 : n;
    } else if (mode == "uneven" && is_odd) {
      add_to_all<<<4, 32>>>(last, 0);
    } else {
      add_to_all<<<n / 32, 32>>>(x, mode == "trap" && is_odd ? 256 : 0);
      wanted += n;
    }
  }
  const bool is_right = sum_of(x, n) == wanted && sum_of(neighbour, 1024) == 0;
  std::fputs(is_right ? "PASS\n" : "FAIL\n", file);
  std::fflush(file);
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(mode == "endless" ? 20 : 0);
  while (std::chrono::steady_clock::now() < end) {
    add_to_all<<<n / 32, 32>>>(x, 0);
    cudaDeviceSynchronize();
  }
}
