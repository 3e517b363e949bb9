// A mock of libcuda that runs the kernels' source on the host. It is stricter than a GPU: memory starts as NaN and
// ends at a guard page, and no queued work is done until the host waits for it.
#include "threads.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace {
enum Result {
  Success,
  InvalidValue,
  OutOfMemory,
  NoDevice = 100,
  InvalidDevice,
  InvalidContext = 201,
  InvalidPTX = 218,
  NotFound = 500,
  IllegalAddress = 700,
  LaunchFailed = 719,
};

struct Kernel {
  std::function<void()> (*bind)(const void *argument); // copies it
  size_t argumentBytes;
};

template <class T> constexpr size_t bytesOf(void (*)(T)) { return sizeof(T); }
template <class T> std::function<void()> bind(void (*kernel)(T), const void *argument) {
  return [kernel, copy = *static_cast<const T *>(argument)] { kernel(copy); };
}
#define ENTRY(name) {#name, {[](const void *argument) { return bind(gpu::name, argument); }, bytesOf(gpu::name)}}
const std::map<std::string, Kernel> kernels = {
    ENTRY(gather), ENTRY(start), ENTRY(pack), ENTRY(unpack), ENTRY(project), ENTRY(summarise),
    ENTRY(sweep8), ENTRY(sweep16), ENTRY(sweep24), ENTRY(sweep36), ENTRY(sweep48),
    ENTRY(forecast8), ENTRY(forecast16), ENTRY(forecast24), ENTRY(forecast36), ENTRY(forecast48)};

struct Allocations : std::map<char *, size_t> {
  size_t bytes = 0;
};

std::mutex lock;
thread_local void *current;
Allocations onCard, pinned;
std::vector<std::function<void()>> queued;
std::string module, skipped = getenv("MOCK_CUDA_SKIP") ? getenv("MOCK_CUDA_SKIP") : "";
Result lost; // once work has failed, so does every call
size_t memory, launches;

size_t setting(const char *name, size_t otherwise) {
  return getenv(name) ? strtoull(getenv(name), nullptr, 10) : otherwise;
}

size_t freeBytes() {
  size_t total = memory ? memory : setting("MOCK_CUDA_BYTES", size_t(4) << 30);
  return total > onCard.bytes ? total - onCard.bytes : 0;
}

const size_t page = sysconf(_SC_PAGESIZE);
size_t roundUp(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

// mapGuarded returns where some memory ends, and a guard page begins.
char *mapGuarded(size_t bytes) {
  size_t body = roundUp(bytes, page);
  void *mapped = mmap(nullptr, body + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char *first = static_cast<char *>(mapped);
  if (first == MAP_FAILED || mprotect(first + body, page, PROT_NONE)) abort();
  memset(first, 0xff, body);
  return first + body;
}

Result allocate(Allocations &all, char **address, size_t bytes) {
  if (bytes == 0) return InvalidValue;
  *address = mapGuarded(bytes) - roundUp(bytes, 16);
  all[*address] = bytes;
  all.bytes += bytes;
  return Success;
}

Result release(Allocations &all, char *address) {
  if (!all.count(address)) return InvalidValue;
  size_t bytes = all[address];
  munmap(address + roundUp(bytes, 16) - roundUp(bytes, page), roundUp(bytes, page) + page);
  all.erase(address);
  all.bytes -= bytes;
  return Success;
}

bool holds(const Allocations &all, char *first, size_t bytes) {
  auto above = all.upper_bound(first);
  if (above == all.begin()) return false;
  auto [start, size] = *std::prev(above);
  return first + bytes <= start + size;
}

Result enqueue(bool valid, std::function<void()> work) {
  if (!valid) return InvalidValue;
  queued.push_back(work);
  return Success;
}

// wait does the queued work, unless the call that queued the last of it failed.
Result wait(Result queuing = Success) {
  if (queuing) return queuing;
  for (auto &work : queued) work();
  queued.clear();
  return lost;
}

constexpr size_t SharedLimit = 48 << 10;

void runGrid(std::function<void()> kernel, unsigned blocks, unsigned sharedBytes) {
  static char *sharedEnd = mapGuarded(SharedLimit);
  gpu::running = kernel, gpu::gridSize = blocks, gpu::shared = sharedEnd - roundUp(sharedBytes, 16);
  bool backwards = gpu::turn >> 31;
  for (unsigned i = 0; i < blocks && !lost; i++) {
    gpu::blockIndex = backwards ? blocks - 1 - i : i;
    memset(gpu::shared, 0xff, sharedBytes);
    if (!gpu::runBlock()) lost = LaunchFailed;
  }
}

// withContext makes a call that needs the calling thread to have a context.
template <class Call> int withContext(Call call) {
  std::lock_guard<std::mutex> guard(lock);
  return !current ? InvalidContext : lost ? lost : call();
}
} // namespace

#pragma GCC visibility push(default)
extern "C" {
// mockSetMemory overrides MOCK_CUDA_BYTES, unless it is given 0.
void mockSetMemory(size_t bytes) { memory = bytes; }

// mockSkip overrides MOCK_CUDA_SKIP.
void mockSkip(const char *kernel) { skipped = kernel; }

int cuInit(unsigned flags) {
  if (setting("MOCK_CUDA_CARDS", 1) == 0) return NoDevice;
  gpu::startFibers();
  return flags ? InvalidValue : Success;
}

int cuGetErrorString(int result, const char **text) {
  *text = result == NoDevice         ? "no CUDA-capable device is detected"
          : result == OutOfMemory    ? "out of memory"
          : result == IllegalAddress ? "an illegal memory access was encountered"
                                     : "refused by the mock driver";
  return Success;
}

// A device is not its ordinal, so that a mix-up shows.
constexpr int FirstDevice = 100;

int cuDeviceGetCount(int *count) { return *count = setting("MOCK_CUDA_CARDS", 1), Success; }
int cuDeviceGet(int *device, int ordinal) { return *device = FirstDevice + ordinal, Success; }
int cuCtxSetCurrent(void *context) { return current = context, context == &module ? Success : InvalidContext; }
int cuCtxSynchronize() { return withContext([] { return wait(); }); }

// The devices are slices of one GPU, which only the second form tells apart.
int cuDeviceGetUuid(char *id, int) { return memset(id, 0, 16), Success; }
int cuDeviceGetUuid_v2(char *id, int device) { return memset(id, device, 16), Success; }

int cuDeviceGetName(char *name, int size, int device) {
  snprintf(name, size, "Mock %d", device - FirstDevice);
  return Success;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
  *context = &module;
  return device < FirstDevice ? InvalidDevice : Success;
}

int cuModuleLoadDataEx(void **handle, const char *image, unsigned count, int *options, void **values) {
  return withContext([&] {
    if (count != 2 || options[0] != 5 || options[1] != 6) return InvalidValue;
    if (setting("MOCK_CUDA_OLD", 0)) {
      snprintf(static_cast<char *>(values[0]), size_t(values[1]), "target too new");
      return InvalidPTX;
    }
    module = image, *handle = &module;
    return Success;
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

// Every kernel claims to spill, which must stop nothing.
int cuFuncGetAttribute(int *value, int attribute, const Kernel *function) {
  constexpr int LocalBytes = 3, Registers = 4;
  if (!function || (attribute != LocalBytes && attribute != Registers)) return InvalidValue;
  return *value = attribute == LocalBytes ? 32 : 168, Success;
}

int cuMemGetInfo_v2(size_t *free, size_t *total) {
  return withContext([&] { return *total = *free = freeBytes(), Success; });
}

int cuMemAlloc_v2(char **address, size_t bytes) {
  return withContext([&] { return bytes > freeBytes() ? OutOfMemory : allocate(onCard, address, bytes); });
}

int cuMemFree_v2(char *address) { return withContext([&] { return release(onCard, address); }); }
int cuMemFreeHost(char *address) { return withContext([&] { return release(pinned, address); }); }

int cuMemAllocHost_v2(char **address, size_t bytes) {
  return withContext([&] { return allocate(pinned, address, bytes); });
}

int cuMemsetD8_v2(char *to, unsigned char value, size_t bytes) {
  return withContext([&] { return enqueue(holds(onCard, to, bytes), [=] { memset(to, value, bytes); }); });
}

int cuMemcpyHtoD_v2(char *to, const void *from, size_t bytes) {
  return withContext([&] { return wait(enqueue(holds(onCard, to, bytes), [=] { memcpy(to, from, bytes); })); });
}

int cuMemcpyDtoH_v2(void *to, char *from, size_t bytes) {
  return withContext([&] { return wait(enqueue(holds(onCard, from, bytes), [=] { memcpy(to, from, bytes); })); });
}

int cuMemcpyHtoDAsync_v2(char *to, char *from, size_t bytes, void *stream) {
  return withContext([&] {
    return enqueue(holds(onCard, to, bytes) && holds(pinned, from, bytes) && !stream, [=] { memcpy(to, from, bytes); });
  });
}

int cuLaunchKernel(const Kernel *kernel, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                   unsigned blockY, unsigned blockZ, unsigned sharedBytes, void *stream, void **arguments,
                   void **extra) {
  return withContext([&] {
    if (++launches >= setting("MOCK_CUDA_FAIL_AFTER", -1)) return lost = IllegalAddress;
    bool grid = gridX > 0 && gridX >> 31 == 0 && gridY == 1 && gridZ == 1;
    bool block = blockX == gpu::Threads && blockY == 1 && blockZ == 1 && sharedBytes <= SharedLimit;
    if (!kernel || !grid || !block || stream || extra) return InvalidValue;
    if (kernels.count(skipped) && kernel == &kernels.at(skipped)) return Success;
    return enqueue(true, [=, bound = kernel->bind(arguments[0])] { runGrid(bound, gridX, sharedBytes); });
  });
}
}
