// One kernel for each reason to be slow, and some that only look slow. Each writes out[i] for i below n.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#define ITEM int(blockIdx.x * blockDim.x + threadIdx.x)

// Eight independent chains keep the fp32 pipe full.
template <class T>
__device__ T multiply_add(T x, int steps) {
  T sums[8];
  for (int k = 0; k < 8; ++k) sums[k] = x + T(k);
#pragma unroll 16
  for (int step = 0; step < steps; ++step) {
    for (int k = 0; k < 8; ++k) sums[k] = sums[k] * T(0.5) + x;
  }
  for (int k = 1; k < 8; ++k) sums[0] += sums[k];
  return sums[0];
}

__global__ void streaming(const float4* in, float4* out, int n) {
  if (ITEM >= n) return;
  const float4 x = in[ITEM];
  out[ITEM] = {2 * x.x, 2 * x.y, 2 * x.z, 2 * x.w};
}

// `in` has 32 n elements.
__global__ void strided(const float* in, float* out, int n) {
  if (ITEM < n) out[ITEM] = 2 * in[32 * ITEM];
}

template <int pitch>
__device__ float sum_of_row(float x) {
  __shared__ float tile[32 * pitch];
  for (int i = threadIdx.x; i < 32 * pitch; i += blockDim.x) tile[i] = i % pitch;
  __syncthreads();
  const volatile float* row = tile + threadIdx.x % 32 * pitch;
  for (int k = 0; k < 32; ++k) x += row[k];
  return x;
}

__global__ void conflicting(const float* in, float* out, int n) {
  const float sum = sum_of_row<32>(ITEM < n ? in[ITEM] : 0);
  if (ITEM < n) out[ITEM] = sum;
}

__global__ void padded(const float* in, float* out, int n) {
  const float sum = sum_of_row<33>(ITEM < n ? in[ITEM] : 0);
  if (ITEM < n) out[ITEM] = sum;
}

// One thread of each warp has sixteen times the work.
__global__ void diverging(const float* in, float* out, int n) {
  if (ITEM < n) out[ITEM] = multiply_add(in[ITEM], ITEM % 32 == 0 ? 256 : 16);
}

// 64 live values in 32 registers.
__global__ void __launch_bounds__(1024, 2) spilling(const float* in, float* out, int n, int steps) {
  if (ITEM >= n) return;
  float values[64];
#pragma unroll
  for (int k = 0; k < 64; ++k) values[k] = in[ITEM] + k;
  for (int step = 0; step < steps; ++step) {
#pragma unroll
    for (int k = 0; k < 64; ++k) values[k] = 0.5f * values[k] + 0.25f * values[(k + 7) % 64];
  }
  float sum = 0;
#pragma unroll
  for (int k = 0; k < 64; ++k) sum += values[k];
  out[ITEM] = sum;
}

__global__ void computing(const float* in, float* out, int n) {
  if (ITEM < n) out[ITEM] = multiply_add(in[ITEM], 256);
}

// Each warp follows a chain of loads through the 2^26 elements of `in`, all its threads together.
__global__ void chasing(const float* in, float* out, int n) {
  if (ITEM >= n) return;
  unsigned at = ITEM / 32;
  float sum = 0;
  for (int step = 0; step < 16; ++step) {
    at = (at * 2654435761u + step + (sum < 0)) % (1 << 26);
    sum += in[at];
  }
  out[ITEM] = sum;
}

// For any grid.
__global__ void striding(const float* in, float* out, int n) {
  for (int i = ITEM; i < n; i += gridDim.x * blockDim.x) out[i] = 2 * in[i];
}

// A block of 1024 keeps an SM busy for a long time.
__global__ void long_blocks(const float* in, float* out, int n) {
  if (ITEM < n) out[ITEM] = multiply_add(in[ITEM], 2048);
}

// The first few threads have a thousand times the work.
__global__ void uneven(const float* in, float* out, int n) {
  if (ITEM < n) out[ITEM] = multiply_add(in[ITEM], ITEM < 1024 ? 16384 : 16);
}

// Each load is strided, but the four together use every byte. `in` has 4 n elements.
__global__ void records(const float* in, float* out, int n) {
  if (ITEM < n) out[ITEM] = in[4 * ITEM] + in[4 * ITEM + 1] * in[4 * ITEM + 2] + in[4 * ITEM + 3];
}

// Every load is coalesced, but `in` comes from device memory eight times over. n is a power of two.
__global__ void rereading(const float* in, float* out, int n) {
  if (ITEM >= n) return;
  float sum = 0;
  for (int k = 0; k < 8; ++k) sum += in[(ITEM + n / 8 * k) & (n - 1)];
  out[ITEM] = sum;
}

__global__ void counting(const float* in, int* out, int n) {
  if (ITEM < n) atomicAdd(out + int(in[ITEM] * 1e6f) % 16, 1);
}

__global__ void hashing(const unsigned* in, unsigned* out, int n) {
  if (ITEM >= n) return;
  unsigned x = in[ITEM];
#pragma unroll 32
  for (int step = 0; step < 512; ++step) x = (x ^ (x >> 7)) ^ __funnelshift_l(x, x, 11);
  out[ITEM] = x;
}

__global__ void doubles(const float* in, float* out, int n) {
  if (ITEM < n) out[ITEM] = multiply_add<double>(in[ITEM], 128);
}

__global__ void halves(const __half2* in, __half2* out, int n) {
  if (ITEM >= n) return;
  const __half2 x = in[ITEM];
  __half2 sums[4] = {x, x + x, x * x, -x};
#pragma unroll 16
  for (int step = 0; step < 512; ++step) {
    for (__half2& sum : sums) sum = __hfma2(sum, __float2half2_rn(0.5f), x);
  }
  out[ITEM] = sums[0] + sums[1] + sums[2] + sums[3];
}

// Coalesced loads that go straight to shared memory.
__global__ void staging(const float4* in, float4* out, int n) {
  __shared__ float4 stage[1024];
  if (ITEM >= n) return;
  __pipeline_memcpy_async(stage + threadIdx.x, in + ITEM, sizeof(float4));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  out[ITEM] = stage[threadIdx.x];
}
