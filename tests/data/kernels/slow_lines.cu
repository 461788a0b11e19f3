// Each kernel has one slow line, whose comment is the code of the finding that must name it.
#include "slow_lines.cuh"

#define ITEM int(blockIdx.x * blockDim.x + threadIdx.x)

// `in` has 32 n elements. Only the second call is strided.
__global__ void strided(const float* in, float* out, int n) {
  if (ITEM >= n) return;
  const float near = element(in, ITEM);
  const float far = element(in, 32 * ITEM);
  out[ITEM] = near + far;
}

__global__ void conflicting(const float* in, float* out, int n) {
  __shared__ volatile float tile[32][32];
  for (int i = threadIdx.x; i < 32 * 32; i += blockDim.x) tile[i / 32][i % 32] = i % 7;
  __syncthreads();
  if (ITEM >= n) return;
  float sum = in[ITEM];
  for (int k = 0; k < 32; ++k) {
    sum += tile[k][threadIdx.x % 32];
    sum += tile[threadIdx.x % 32][k];  // bank_conflicts
  }
  out[ITEM] = sum;
}

__device__ __noinline__ float iterate(float x, float y) {
#pragma unroll 64
  for (int k = 0; k < 512; ++k) {
    x = 0.5f * x + y, y = 0.25f * y + 1;  // divergent
  }
  return x;
}

// Its slow line is in a function that is called, and the compiler adds a routine of its own for the division.
__global__ void diverging(const float* in, float* out, int n) {
  if (ITEM >= n) return;
  float x = in[ITEM];
  for (int k = 0; k < 64; ++k) x = 0.5f * x + 1;
  if (ITEM % 32 == 0) x = iterate(x, in[ITEM]);
  out[ITEM] = x / n;
}

// 64 live values in 32 registers.
__global__ void __launch_bounds__(1024, 2) spilling(const float* in, float* out, int n, int steps) {
  if (ITEM >= n) return;
  float values[64];
#pragma unroll
  for (int k = 0; k < 64; ++k) values[k] = in[ITEM] + k;
  for (int step = 0; step < steps; ++step) {
#pragma unroll
    for (int k = 0; k < 64; ++k) values[k] = 0.5f * values[k] + 0.25f * values[(k + 7) % 64];  // spills
  }
  float sum = 0;
#pragma unroll
  for (int k = 0; k < 64; ++k) sum += values[k];
  out[ITEM] = sum;
}

__global__ void counting(const float* in, int* out, int n) {
  if (ITEM >= n) return;
  const int bin = int(in[ITEM] * 1e6f) % 16;
  atomicAdd(out + bin, 1);  // atomic_contention
}

int main() {
  constexpr int n = 1 << 20;
  float *in, *out;
  cudaMalloc(&in, 32 * n * sizeof(float)), cudaMalloc(&out, n * sizeof(float));
  cudaMemset(in, 0x3f, 32 * n * sizeof(float));
  strided<<<n / 256, 256>>>(in, out, n);
  conflicting<<<n / 256, 256>>>(in, out, n);
  diverging<<<n / 256, 256>>>(in, out, n);
  spilling<<<n / 256, 256>>>(in, out, n, 8);
  return cudaDeviceSynchronize();
}
