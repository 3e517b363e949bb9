// The kernels' source on the host. The threads of a block are fibers that run from barrier to barrier, in an order
// that keeps changing.
#undef _FORTIFY_SOURCE // it forbids a longjmp to another stack
#include <setjmp.h>
#include <ucontext.h>

#include <cstdlib>
#include <functional>

namespace gpu {
constexpr int Threads = 32;
struct Fiber {
  jmp_buf place;
  bool done;
  char stack[1 << 16];
};
Fiber fibers[Threads];
jmp_buf scheduler;
int thread, blockIndex, gridSize;
char *shared;

[[noreturn]] __attribute__((noinline)) void jump(jmp_buf to) { _longjmp(to, 1); }
__attribute__((noinline)) void swap(jmp_buf from, jmp_buf to) {
  if (!_setjmp(from)) jump(to);
}

#define DEVICE static inline
#define KERNEL static void
#define UNROLLED _Pragma("GCC unroll 48")
#define ROLLED
char *sharedMemory() { return shared; }
int lane() { return thread; }
int freshLane() { return thread; }
int block() { return blockIndex; }
int blocks() { return gridSize; }
void barrier() { swap(fibers[thread].place, scheduler); }
void atomicAdd(long long *to, long long term) { *to += term; }
float squareRoot(float x) { return __builtin_sqrtf(x); }
double squareRoot(double x) { return __builtin_sqrt(x); }
template <class T> T *global(T *p) {
  if (!p) abort();
  return p;
}
#include "kernels.cu"

std::function<void()> running;
unsigned turn;

void live() {
  for (;;) {
    barrier();
    running();
    fibers[thread].done = true;
  }
}

void startFibers() {
  for (thread = 0; thread < Threads; thread++) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {fibers[thread].stack, 0, sizeof fibers[0].stack};
    makecontext(&context, live, 0);
    if (!_setjmp(scheduler)) setcontext(&context);
  }
}

// runBlock fails if some threads end while others wait at a barrier.
bool runBlock() {
  for (auto &fiber : fibers) fiber.done = false;
  for (int done = 0;;) {
    turn = turn * 1664525 + 1013904223;
    for (int i = 0; i < Threads; i++) {
      thread = i ^ turn >> 27;
      swap(scheduler, fibers[thread].place);
      done += fibers[thread].done;
    }
    if (done > 0) return done == Threads;
  }
}
} // namespace gpu
