// Two versions of C = A B, where A is M x K and B is K x N.

// One thread computes one element of C.
__global__ void naive(int M, int N, int K, const float* A, const float* B, float* C) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= M || column >= N) return;
  float sum = 0;
  for (int k = 0; k < K; ++k) sum += A[row * K + k] * B[k * N + column];
  C[row * N + column] = sum;
}

// A block of T x T/P threads computes a T x T tile of C, P elements in each thread. T must divide M, N and K.
template <int T, int P>
__global__ void tiled(int M, int N, int K, const float* A, const float* B, float* C) {
  __shared__ float a[T][T], b[T][T];
  int x = threadIdx.x, y = threadIdx.y * P, column = blockIdx.x * T + x, row = blockIdx.y * T + y;
  float sums[P] = {};
  for (int start = 0; start < K; start += T) {
    for (int p = 0; p < P; ++p) {
      a[y + p][x] = A[(row + p) * K + start + x];
      b[y + p][x] = B[(start + y + p) * N + column];
    }
    __syncthreads();
    for (int k = 0; k < T; ++k)
      for (int p = 0; p < P; ++p) sums[p] += a[y + p][k] * b[k][x];
    __syncthreads();
  }
  for (int p = 0; p < P; ++p) C[(row + p) * N + column] = sums[p];
}
