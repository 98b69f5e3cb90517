// Stands in for the driver or for NVRTC, with just enough calls to open a GPU, load kernels and
// build a graph. Nothing runs.
// The test sets MAJOR and MINOR, and the environment the rest.

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <string>
#include <unistd.h>

static int get_setting(const char *name, int fallback) {
    const char *value = std::getenv(name);
    return value ? std::atoi(value) : fallback;
}

// As in the real driver, calls fail with CUDA_ERROR_NOT_INITIALIZED in the child of a `fork`.
static int check_process() {
    static const pid_t first_process = getpid();
    return getpid() == first_process ? 0 : 3;
}

#define SUCCEEDS(name) int name() { return check_process(); }
#define CREATES_HANDLE(name) int name(void **handle) { return *handle = handle, check_process(); }

extern "C" {

int cuDriverGetVersion(int *version) { return *version = MAJOR * 1000 + MINOR * 10, 0; }
int cuInit(unsigned) { return get_setting("MOCK_INIT_ERROR", check_process()); }
int cuGetErrorString(int, const char **text) { return *text = "a mock error", 0; }
int cuDeviceGetCount(int *count) { return *count = 1, 0; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char *name, int, int) { return std::strcpy(name, "Mock GPU"), 0; }

int cuDeviceGetAttribute(int *value, int attribute, int) {
    const int capability = get_setting("MOCK_CAPABILITY", 90), major = 75, minor = 76;
    return *value = attribute == major ? capability / 10 : attribute == minor ? capability % 10 : 1, 0;
}

int cuDeviceTotalMem_v2(size_t *bytes, int) { return *bytes = 1 << 30, 0; }
int cuMemHostAlloc(void **data, size_t bytes, unsigned) { return *data = std::malloc(bytes), 0; }
int cuFuncGetAttribute(int *value, int attribute, void *) { return *value = attribute ? 0 : 1024, 0; }

// Fails with CUDA_ERROR_NO_BINARY_FOR_GPU unless the CUBIN is for MOCK_TARGET.
int cuModuleLoadData(void **module, const char *cubin) {
    const char *target = std::getenv("MOCK_TARGET");
    return *module = module, !target || std::strstr(cubin, target) ? 0 : 209;
}

// Older drivers reject a memset node on stream-ordered memory with CUDA_ERROR_INVALID_VALUE.
int cuGraphAddMemsetNode() { return 1; }

CREATES_HANDLE(cuDevicePrimaryCtxRetain) CREATES_HANDLE(cuCtxGetCurrent) CREATES_HANDLE(cuStreamCreate)
CREATES_HANDLE(cuMemAllocAsync) CREATES_HANDLE(cuModuleGetFunction) CREATES_HANDLE(cuGraphCreate)
CREATES_HANDLE(cuGraphAddKernelNode) CREATES_HANDLE(cuGraphInstantiateWithFlags) CREATES_HANDLE(cuEventCreate)
SUCCEEDS(cuCtxSetCurrent) SUCCEEDS(cuCtxSynchronize) SUCCEEDS(cuStreamSynchronize) SUCCEEDS(cuStreamDestroy_v2)
SUCCEEDS(cuMemcpyAsync) SUCCEEDS(cuMemsetD8Async) SUCCEEDS(cuMemFreeAsync) SUCCEEDS(cuMemFreeHost)
SUCCEEDS(cuFuncSetAttribute) SUCCEEDS(cuModuleUnload) SUCCEEDS(cuGraphKernelNodeSetAttribute)
SUCCEEDS(cuGraphUpload) SUCCEEDS(cuGraphDestroy) SUCCEEDS(cuGraphExecDestroy) SUCCEEDS(cuStreamQuery)
SUCCEEDS(cuEventRecord) SUCCEEDS(cuEventElapsedTime) SUCCEEDS(cuEventDestroy_v2)

static const int TARGETS[] = {70, 75, 80, 90, 100, 101, 120};
static std::atomic<int> compiling;

int nvrtcVersion(int *major, int *minor) { return *major = MAJOR, *minor = MINOR, 0; }
int nvrtcGetNumSupportedArchs(int *count) { return *count = std::size(TARGETS), 0; }
int nvrtcGetSupportedArchs(int *all) { return std::memcpy(all, TARGETS, sizeof TARGETS), 0; }

// A CUBIN is the ID of the process that compiled it, the options and the source.
int nvrtcCreateProgram(std::string **program, const char *source, const char *, int, void *, void *) {
    return *program = new std::string(source), 0;
}

int nvrtcCompileProgram(std::string *program, int count, const char **options) {
    // Fails unless MOCK_CONCURRENCY compilations run concurrently.
    ++compiling;
    for (int waited = 0; compiling < get_setting("MOCK_CONCURRENCY", 1); ++waited, usleep(1000))
        if (waited == 30000) return 6;
    std::string head = std::to_string(getpid());
    while (count--) head = head + " " + *options++;
    return program->insert(0, head + "\n"), 0;
}

int nvrtcGetCUBINSize(std::string *program, size_t *size) { return *size = program->size(), 0; }
int nvrtcGetCUBIN(std::string *program, char *cubin) { return program->copy(cubin, -1), 0; }
int nvrtcGetProgramLogSize(std::string *, size_t *size) { return *size = 0, 0; }
int nvrtcGetProgramLog(std::string *, char *) { return 0; }
int nvrtcDestroyProgram(std::string **program) { return delete *program, 0; }
}
