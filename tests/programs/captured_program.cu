// A user's program for the capture tests. Its first argument names what it launches, and its second is the block.
// It prints a checksum of what it computed.
#include <cooperative_groups.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#define CHECK(call)                                                     \
  if (const cudaError_t error = (call); error != cudaSuccess) {         \
    std::fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(error)); \
    std::exit(9);                                                       \
  }

struct Views {
  int count;
  const float* from;
  char tag;
  float* to;
};

__constant__ float weights[4];
__device__ unsigned positives;

__device__ int item() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void fill(float* x, int n, unsigned seed) {
  if (item() < n) x[item()] = static_cast<float>((item() + seed) * 2654435761U >> 16) / 32768 - 1;
}

__global__ void saxpy(float a, const float* x, float* y, int n) {
  if (item() < n) y[item()] += a * x[item()];
}

__global__ void square(const float* x, float* y, int n) {
  if (item() < n) y[item()] = x[item()] * x[item()];
}

__global__ void through_struct(Views views) {
  if (item() < views.count) views.to[item()] = views.from[item()] + views.tag;
}

__global__ void through_table(float* const* table, int n) {
  if (item() < n) table[2][item()] = table[0][item()] - table[1][item()];
}

__global__ void weigh(const float* x, float* y, int n) {
  if (item() >= n) return;
  y[item()] = weights[item() % 4] * x[item()];
  if (x[item()] > 0.99F) atomicAdd(&positives, 1);
}

// One block for each row, with a float of shared memory for each thread.
__global__ void sum_rows(const float* x, float* sums, int width) {
  extern __shared__ float partial[];
  partial[threadIdx.x] = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x) partial[threadIdx.x] += x[blockIdx.x * width + i];
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

__global__ void reverse_tiles(const float* x, float* y) {
  __shared__ float tile[128];
  tile[threadIdx.x] = x[blockIdx.x * 128 + threadIdx.x];
  __syncthreads();
  y[blockIdx.x * 128 + threadIdx.x] = tile[127 - threadIdx.x];
}

__global__ void rotate_in_place(float* x, float* spare, int n) {
  for (int i = item(); i < n; i += gridDim.x * blockDim.x) spare[i] = x[(i + 12345) % n];
  cooperative_groups::this_grid().sync();
  for (int i = item(); i < n; i += gridDim.x * blockDim.x) x[i] = spare[i];
}

__global__ void sample(cudaTextureObject_t texture, float* y, int n) {
  if (item() < n) y[item()] = tex1Dfetch<float>(texture, item());
}

__global__ void read_clock(float* y, int n) {
  if (item() < n) y[item()] = static_cast<float>(clock64() % 1000);
}

// One block for each row, in place.
__global__ void double_rows(float* x, int width) {
  for (int i = threadIdx.x; i < width; i += blockDim.x) x[blockIdx.x * width + i] *= 2;
}

__global__ void add_and_square(const float* x, float* sums, float* squares, int n) {
  if (item() >= n) return;
  sums[item()] += x[item()];
  squares[item()] = x[item()] * x[item()];
}

// It gives up after some 20 s.
__global__ void await_flag(const volatile int* flag, float* y) {
  for (int nap = 0; nap < 20000 && *flag == 0; ++nap) __nanosleep(1000000);
  y[0] = static_cast<float>(*flag);
}

namespace {

constexpr int n = 1 << 22;
int block = 256;

int blocks(int count = n) { return (count + block - 1) / block; }

float* random_array(int count = n, unsigned seed = 1) {
  float* x = nullptr;
  CHECK(cudaMalloc(&x, count * sizeof(float)));
  fill<<<(count + 255) / 256, 256>>>(x, count, seed);
  return x;
}

void print_checksum(const float* y, int count = n) {
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
  std::vector<unsigned> words(count);
  CHECK(cudaMemcpy(words.data(), y, count * sizeof(float), cudaMemcpyDefault));
  unsigned long long sum = 0;
  for (const unsigned word : words) sum = sum * 31 + word;
  std::printf("checksum %llx\n", sum);
}

void in_place(int count, int launches) {
  float* const x = random_array(count);
  float* const y = random_array(count, 2);
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&stop));
  saxpy<<<blocks(count), block>>>(0.5F, x, y, count);
  CHECK(cudaEventRecord(start));
  for (int launch = 1; launch < launches; ++launch) saxpy<<<blocks(count), block>>>(0.5F, x, y, count);
  CHECK(cudaEventRecord(stop));
  print_checksum(y, std::min(count, n));
  float milliseconds = 0;
  CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
  std::fprintf(stderr, "milliseconds %f\n", milliseconds);
}

void square_from(const float* x, float* y, int launches = 1) {
  for (int launch = 0; launch < launches; ++launch) square<<<blocks(), block>>>(x, y, n);
}

void square_and_print(const float* x, int launches = 1) {
  float* const y = random_array(n, 2);
  square_from(x, y, launches);
  print_checksum(y);
}

void with_interior_pointers() {
  float* const arena = random_array(3 * n);
  through_struct<<<blocks(n - 3), block>>>({n - 3, arena + 5, 7, arena + 2 * n + 1});
  print_checksum(arena, 3 * n);
}

void with_stored_pointers() {
  float* const arrays[]{random_array(), random_array(2 * n, 2) + 77, random_array(n, 3)};
  float** table = nullptr;
  CHECK(cudaMalloc(&table, sizeof(arrays)));
  CHECK(cudaMemcpy(table, arrays, sizeof(arrays), cudaMemcpyDefault));
  through_table<<<blocks(), block>>>(table, n);
  print_checksum(arrays[2]);
}

void with_variables() {
  const float values[]{2, -3, 0.25F, 8};
  CHECK(cudaMemcpyToSymbol(weights, values, sizeof(values)));
  float* const x = random_array();
  float* const y = random_array(n, 2);
  for (int launch = 0; launch < 2; ++launch) weigh<<<blocks(), block>>>(x, y, n);
  print_checksum(y);
}

// Each thread works on its own third of one allocation.
void on_threads() {
  float* const x = random_array();
  float* const y = random_array(3 * n, 2);
  CHECK(cudaDeviceSynchronize());
  std::vector<std::thread> threads;
  for (int part = 0; part < 3; ++part) {
    threads.emplace_back([=] {
      cudaStream_t stream = nullptr;
      CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
      for (int launch = 0; launch < 200; ++launch) saxpy<<<blocks(), block, 0, stream>>>(0.5F, x, y + part * n, n);
    });
  }
  for (std::thread& thread : threads) thread.join();
  print_checksum(y, 3 * n);
}

void from_a_pool() {
  float* arrays[3]{};
  for (float*& array : arrays) {
    CHECK(cudaMallocAsync(&array, n * sizeof(float), nullptr));
    fill<<<blocks(), block>>>(array, n, 1);
  }
  CHECK(cudaFreeAsync(arrays[1], nullptr));
  square_from(arrays[0], arrays[2]);
  print_checksum(arrays[2]);
}

void by_rows() {
  constexpr int rows = 2048;
  float* const sums = random_array(rows);
  sum_rows<<<rows, block, block * sizeof(float)>>>(random_array(), sums, n / rows);
  print_checksum(sums, rows);
}

void by_tiles() {
  float* const x = random_array();
  float* const y = random_array(n, 2);
  for (int launch = 0; launch < 2; ++launch) reverse_tiles<<<n / 128, 128>>>(x, y);
  print_checksum(y);
}

void cooperatively() {
  float* x = random_array();
  float* spare = random_array(n, 2);
  int count = n;
  void* arguments[]{&x, &spare, &count};
  CHECK(cudaLaunchCooperativeKernel(rotate_in_place, dim3(16), dim3(block), arguments));
  print_checksum(x);
}

void from_a_texture() {
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear.devPtr = random_array();
  resource.res.linear.desc = cudaCreateChannelDesc<float>();
  resource.res.linear.sizeInBytes = n * sizeof(float);
  const cudaTextureDesc reading{};
  cudaTextureObject_t texture = 0;
  CHECK(cudaCreateTextureObject(&texture, &resource, &reading, nullptr));
  float* const y = random_array(n, 2);
  sample<<<blocks(), block>>>(texture, y, n);
  print_checksum(y);
}

void from_the_host(bool is_managed) {
  float* x = nullptr;
  CHECK(is_managed ? cudaMallocManaged(&x, n * sizeof(float)) : cudaMallocHost(&x, n * sizeof(float)));
  for (int i = 0; i < n; ++i) x[i] = static_cast<float>(i % 1001) / 7;
  square_and_print(x);
}

void from_the_clock() {
  float* const y = random_array();
  read_clock<<<blocks(), block>>>(y, n);
  CHECK(cudaDeviceSynchronize());
}

void with_padded_rows() {
  constexpr int rows = 2048;
  float* const x = random_array();
  CHECK(cudaMemset(x + n / 2, 0, n / 2 * sizeof(float)));
  double_rows<<<rows, block>>>(x, n / rows);
  print_checksum(x);
}

void with_two_outputs() {
  float* const arrays[]{random_array(), random_array(n, 2), random_array(n, 3)};
  for (int launch = 0; launch < 2; ++launch) add_and_square<<<blocks(), block>>>(arrays[0], arrays[1], arrays[2], n);
  print_checksum(arrays[1]);
}

void waiting_for_later_work() {
  float* const y = random_array();
  int* flag = nullptr;
  cudaStream_t other = nullptr;
  CHECK(cudaMalloc(&flag, sizeof(int)));
  CHECK(cudaMemset(flag, 0, sizeof(int)));
  CHECK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  CHECK(cudaDeviceSynchronize());
  await_flag<<<1, 1>>>(flag, y);
  const int raised = 1;
  CHECK(cudaMemcpyAsync(flag, &raised, sizeof(raised), cudaMemcpyDefault, other));
  print_checksum(y);
}

void then_abort() {
  square_and_print(random_array());
  std::fflush(stdout);
  std::abort();
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void()>> scenarios{
      {"in-place", [] { in_place(n, 5); }},
      {"large", [] { in_place(1 << 27, 20); }},
      {"small", [] { in_place(200, 2); }},
      {"many", [] { in_place(200, 200000); }},
      {"repeated", [] { square_and_print(random_array(), 3); }},
      {"struct", with_interior_pointers},
      {"stored", with_stored_pointers},
      {"variables", with_variables},
      {"threads", on_threads},
      {"pool", from_a_pool},
      {"rows", by_rows},
      {"tiles", by_tiles},
      {"cooperative", cooperatively},
      {"texture", from_a_texture},
      {"pinned", [] { from_the_host(false); }},
      {"managed", [] { from_the_host(true); }},
      {"clock", from_the_clock},
      {"padded", with_padded_rows},
      {"two-outputs", with_two_outputs},
      {"waiting", waiting_for_later_work},
      {"abort", then_abort}};
  if (argc > 2) block = std::atoi(argv[2]);
  scenarios.at(argc > 1 ? argv[1] : "in-place")();
}
