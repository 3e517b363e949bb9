// A mock of libcuda that runs the kernels' source on the host. It is stricter than a card: memory
// starts as NaN and ends at a guard page, and the threads of a block are fibers that run from
// barrier to barrier, in an order that keeps changing.
#undef _FORTIFY_SOURCE // it forbids a longjmp to another stack
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string>

namespace card {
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
char *sharedMemory() { return shared; }
int lane() { return thread; }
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
} // namespace card

namespace {
using card::fibers;
enum Result { Success, InvalidValue, OutOfMemory, NoDevice = 100, InvalidDevice, InvalidContext = 201, InvalidPTX = 218, NotFound = 500, LaunchFailed = 719 };

struct Kernel {
  void (*run)(const void *argument);
  size_t argumentBytes;
};

template <class T> constexpr size_t bytesOf(void (*)(T)) { return sizeof(T); }
template <class T> void call(void (*kernel)(T), const void *argument) { kernel(*static_cast<const T *>(argument)); }
#define ENTRY(name) {#name, {[](const void *argument) { call(card::name, argument); }, bytesOf(card::name)}}
const std::map<std::string, Kernel> kernels = {
    ENTRY(gather), ENTRY(start), ENTRY(pack), ENTRY(unpack), ENTRY(project), ENTRY(summarise),
    ENTRY(sweep8), ENTRY(sweep16), ENTRY(sweep24), ENTRY(sweep36), ENTRY(sweep48)};

std::mutex lock;
thread_local void *current;
std::map<char *, size_t> allocations;
std::string module;
const Kernel *running;
const void *runningArgument;
unsigned turn;
size_t memory;

size_t setting(const char *name, size_t otherwise) { return getenv(name) ? strtoull(getenv(name), nullptr, 10) : otherwise; }

size_t freeBytes() {
  size_t total = memory ? memory : setting("MOCK_CUDA_BYTES", size_t(4) << 30), used = 0;
  for (auto [first, bytes] : allocations) used += bytes;
  return total > used ? total - used : 0;
}

const size_t page = sysconf(_SC_PAGESIZE);
size_t roundUp(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

// mapGuarded returns where some memory ends, and a guard page begins.
char *mapGuarded(size_t bytes) {
  size_t body = roundUp(bytes, page);
  char *first = static_cast<char *>(mmap(nullptr, body + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (first == MAP_FAILED || mprotect(first + body, page, PROT_NONE)) abort();
  memset(first, 0xff, body);
  return first + body;
}

bool allocated(char *first, size_t bytes) {
  auto above = allocations.upper_bound(first);
  return above != allocations.begin() && (--above, first + bytes <= above->first + above->second);
}

void live() {
  for (;;) {
    card::barrier();
    running->run(runningArgument);
    fibers[card::thread].done = true;
  }
}

void startFibers() {
  for (card::thread = 0; card::thread < card::Threads; card::thread++) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {fibers[card::thread].stack, 0, sizeof fibers[0].stack};
    makecontext(&context, live, 0);
    if (!_setjmp(card::scheduler)) setcontext(&context);
  }
}

// runBlock fails if some threads end while others wait at a barrier.
bool runBlock() {
  for (auto &fiber : fibers) fiber.done = false;
  for (int done = 0;;) {
    turn = turn * 1664525 + 1013904223;
    for (int i = 0; i < card::Threads; i++) {
      card::thread = i ^ turn >> 27;
      card::swap(card::scheduler, fibers[card::thread].place);
      done += fibers[card::thread].done;
    }
    if (done > 0) return done == card::Threads;
  }
}

// withContext makes a call that needs the calling thread to have a context.
template <class Call> int withContext(Call call) {
  std::lock_guard<std::mutex> guard(lock);
  return current ? call() : InvalidContext;
}
} // namespace

#pragma GCC visibility push(default)
extern "C" {
// mockSetMemory overrides MOCK_CUDA_BYTES, unless it is given 0.
void mockSetMemory(size_t bytes) { memory = bytes; }

int cuInit(unsigned flags) {
  if (setting("MOCK_CUDA_CARDS", 1) == 0) return NoDevice;
  startFibers();
  return flags ? InvalidValue : Success;
}

int cuGetErrorString(int result, const char **text) {
  *text = result == NoDevice ? "no CUDA-capable device is detected" : result == OutOfMemory ? "out of memory" : "refused by the mock driver";
  return Success;
}

int cuDeviceGetCount(int *count) { return *count = setting("MOCK_CUDA_CARDS", 1), Success; }
int cuDeviceGet(int *device, int ordinal) { return *device = 100 + ordinal, Success; }
int cuDeviceGetName(char *name, int size, int device) { return snprintf(name, size, "Mock %d", device - 100), Success; }
int cuDevicePrimaryCtxRetain(void **context, int device) { return *context = &module, device < 100 ? InvalidDevice : Success; }
int cuCtxSetCurrent(void *context) { return current = context, context == &module ? Success : InvalidContext; }
int cuCtxSynchronize() { return withContext([] { return Success; }); }

int cuModuleLoadDataEx(void **handle, const char *image, unsigned count, int *options, void **values) {
  return withContext([&] {
    if (count != 2 || options[0] != 5 || options[1] != 6) return InvalidValue;
    if (setting("MOCK_CUDA_OLD", 0)) return snprintf(static_cast<char *>(values[0]), size_t(values[1]), "target too new"), InvalidPTX;
    return module = image, *handle = &module, Success;
  });
}

// A kernel must be in the PTX, and take as many bytes there as here.
int cuModuleGetFunction(const Kernel **function, void *handle, const char *name) {
  return withContext([&] {
    if (handle != &module || !kernels.count(name)) return NotFound;
    *function = &kernels.at(name);
    std::string parameter = " " + std::string(name) + "_param_0[" + std::to_string((*function)->argumentBytes) + "]";
    return module.find(parameter) == module.npos ? NotFound : Success;
  });
}

int cuMemGetInfo_v2(size_t *free, size_t *total) { return withContext([&] { return *total = *free = freeBytes(), Success; }); }

int cuMemAlloc_v2(char **address, size_t bytes) {
  return withContext([&] {
    if (bytes == 0 || bytes > freeBytes()) return bytes ? OutOfMemory : InvalidValue;
    *address = mapGuarded(bytes) - roundUp(bytes, 16);
    return allocations[*address] = bytes, Success;
  });
}

int cuMemFree_v2(char *address) {
  return withContext([&] {
    if (!allocations.count(address)) return InvalidValue;
    size_t bytes = allocations[address];
    munmap(address + roundUp(bytes, 16) - roundUp(bytes, page), roundUp(bytes, page) + page);
    return allocations.erase(address), Success;
  });
}

int cuMemsetD8_v2(char *to, unsigned char value, size_t bytes) {
  return withContext([&] { return allocated(to, bytes) ? (memset(to, value, bytes), Success) : InvalidValue; });
}

int cuMemcpyHtoD_v2(char *to, const void *from, size_t bytes) {
  return withContext([&] { return allocated(to, bytes) ? (memcpy(to, from, bytes), Success) : InvalidValue; });
}

int cuMemcpyDtoH_v2(void *to, char *from, size_t bytes) {
  return withContext([&] { return allocated(from, bytes) ? (memcpy(to, from, bytes), Success) : InvalidValue; });
}

int cuLaunchKernel(const Kernel *kernel, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX, unsigned blockY, unsigned blockZ,
                   unsigned sharedBytes, void *stream, void **arguments, void **extra) {
  return withContext([&] {
    constexpr size_t SharedLimit = 48 << 10;
    static char *sharedEnd = mapGuarded(SharedLimit);
    if (gridX == 0 || gridX >> 31 || gridY != 1 || gridZ != 1 || blockX != card::Threads || blockY != 1 || blockZ != 1) return InvalidValue;
    if (!kernel || sharedBytes > SharedLimit || stream || extra) return InvalidValue;
    running = kernel, runningArgument = arguments[0], card::gridSize = gridX, card::shared = sharedEnd - roundUp(sharedBytes, 16);
    bool backwards = turn >> 31;
    for (unsigned i = 0; i < gridX; i++) {
      card::blockIndex = backwards ? gridX - 1 - i : i;
      memset(card::shared, 0xff, sharedBytes);
      if (!runBlock()) return LaunchFailed;
    }
    return Success;
  });
}
}
