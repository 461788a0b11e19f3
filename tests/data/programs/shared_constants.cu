// Each of two macros sets the block of two kernels. TILE may be any power of two. ROW must stay 32, since the cheap
// kernel that shares it takes a block for a warp.
#include <cstdio>
#include <vector>
#define TILE 32
#define ROW 32
constexpr int n = 1 << 22;
constexpr int few = 1 << 12;

__global__ void scale(const int* in, int* out) {
  const int i = blockIdx.x * TILE + threadIdx.x;
  out[i] = 3 * in[i] + i;
}

__global__ void bump(int* values) { values[blockIdx.x * TILE + threadIdx.x] += 1; }

__global__ void blend(const int* in, int* out) {
  const int i = blockIdx.x * ROW + threadIdx.x;
  out[i] = in[i] - i;
}

__global__ void number_lanes(int* lanes) { lanes[blockIdx.x * ROW + threadIdx.x] = threadIdx.x; }

int main() {
  int *a, *b, *lanes;
  cudaMalloc(&a, n * sizeof(int)), cudaMalloc(&b, n * sizeof(int)), cudaMalloc(&lanes, few * sizeof(int));
  cudaMemset(a, 0, n * sizeof(int));
  for (int step = 0; step < 5; ++step) {
    bump<<<few / TILE, TILE>>>(a);
    scale<<<n / TILE, TILE>>>(a, b);
    blend<<<n / ROW, ROW>>>(b, a);
    number_lanes<<<few / ROW, ROW>>>(lanes);
  }
  std::vector<int> values(n), numbers(few);
  cudaMemcpy(values.data(), a, n * sizeof(int), cudaMemcpyDeviceToHost);
  cudaMemcpy(numbers.data(), lanes, few * sizeof(int), cudaMemcpyDeviceToHost);
  puts(values[0] == 363 && values[n - 1] == 0 && numbers[few - 1] == 31 ? "PASS" : "FAIL");
}
