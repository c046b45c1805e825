// A known load for a real GPU: gpu_load KIND SECONDS MIB
//
//   idle    holds the memory and runs nothing
//   spin    one thread runs all the time
//   busy    every SM runs all the time
//   half    every SM runs for 50 ms, and then pauses for 50 ms
//   tensor  every SM multiplies matrices on its tensor cores
//   crash   one thread writes to a wrong address
#include <mma.h>

#include <chrono>
#include <string>
#include <thread>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

__global__ void count(float* out) {
  float sum = 0;
  for (const long long end = clock64() + 10'000'000; clock64() < end;) sum += 1;
  *out = sum;
}

__global__ void multiply(float* out) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, col_major> right;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(left, 1);
  fill_fragment(right, 1);
  fill_fragment(sum, 0);
  for (int round = 0; round < 20'000; ++round) mma_sync(sum, left, right, sum);
  store_matrix_sync(out, sum, 16, mem_row_major);
}

}  // namespace

int main(int, char** words) {
  const std::string kind = words[1];
  float* memory = nullptr;
  if (cudaMalloc(&memory, std::stoul(words[3]) << 20) != cudaSuccess) return 1;
  const Clock::time_point start = Clock::now();
  while (Clock::now() < start + std::chrono::seconds(std::stoi(words[2]))) {
    if (kind == "idle" || (kind == "half" && (Clock::now() - start) % 100ms >= 50ms)) {
      std::this_thread::sleep_for(1ms);
    } else if (kind == "crash") {
      count<<<1, 1>>>(nullptr);
    } else if (kind == "tensor") {
      multiply<<<1056, 256>>>(memory);
    } else {
      count<<<kind == "spin" ? 1 : 1056, kind == "spin" ? 1 : 128>>>(memory);
    }
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  }
}
