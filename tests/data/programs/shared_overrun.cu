// A row sum with a shared slot for each of its two warps. Usage: shared_overrun [BLOCK]
#include <cstdio>
#include <cstdlib>
#include <vector>
constexpr int ROWS = 256, COLS = 1 << 16, WARPS = 2;

__global__ void row_sum(const float* in, float* out) {
  __shared__ float of_warp[WARPS];
  float sum = 0;
  for (int c = threadIdx.x; c < COLS; c += blockDim.x) sum += in[blockIdx.x * COLS + c];
  for (int d = 16; d; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  sum = threadIdx.x < blockDim.x / 32 ? of_warp[threadIdx.x] : 0;
  for (int d = 16; d; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

int main(int argc, char** argv) {
  std::vector<float> host(ROWS * COLS);
  for (float& one : host) one = rand() % 100 / 64.f;
  float *in, *out, first;
  cudaMalloc(&in, host.size() * 4), cudaMalloc(&out, ROWS * 4);
  cudaMemcpy(in, host.data(), host.size() * 4, cudaMemcpyHostToDevice);
  const int block = argc > 1 ? atoi(argv[1]) : 32 * WARPS;
  row_sum<<<ROWS, block>>>(in, out);
  const cudaError_t status = cudaMemcpy(&first, out, 4, cudaMemcpyDeviceToHost);
  printf("%s, first row %g\n", cudaGetErrorName(status), first);
}
