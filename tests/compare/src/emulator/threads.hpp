// CUDA's thread model for the host's compiler. Each thread is a fiber that sends requests to
// `scheduler.rs`. There are no includes, since headers would take longer to compile than the kernel.
namespace emulator {

typedef unsigned u32;
typedef unsigned long long u64;

// `abi.rs` has the counterparts of these four types.
enum Operation : u32 {
    YIELD, EXIT, UNDEFINED_BEHAVIOUR,
    ACCESS_GENERIC, ACCESS_GLOBAL, ACCESS_SHARED,
    COPY_ASYNC, COMMIT_COPIES, WAIT_COPIES,
    BLOCK_BARRIER, BLOCK_COUNT, WARP_BARRIER, BALLOT, MATCH_ANY, MATCH_ALL, WARP_SUM,
    SHUFFLE, SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_XOR,
};
struct Dim3 { u32 x, y, z; };
struct Region {
    u64 start, size;
    bool contains(const void* pointer) const { return u64(pointer) - start < size; }
};
struct Context {
    Dim3 thread_index, block_index, block_size, grid_size;
    Region static_shared, dynamic_shared, stack;
    const void* yielder;
    u64 (*suspend)(const void* yielder, Operation, u64, u64, u64);
};

// The context of the running thread.
static Context context;

// Suspends the running thread, and returns the scheduler's reply.
static u64 request(Operation operation, u64 a = 0, u64 b = 0, u64 c = 0) {
    Context saved = context;
    u64 reply = saved.suspend(saved.yielder, operation, a, b, c);
    context = saved;
    return reply;
}

// Yields every 128 loop iterations, so that an infinite loop reaches the scheduler's step limit.
static u32 iteration_count;
static bool count_iteration() {
    if (++iteration_count % 128 == 0) request(YIELD);
    return true;
}

}

static const emulator::Dim3 &threadIdx = emulator::context.thread_index, &blockIdx = emulator::context.block_index,
    &blockDim = emulator::context.block_size, &gridDim = emulator::context.grid_size;

// The library's thread-local storage is the static shared memory of the running block.
#define __shared__ thread_local

inline bool __isShared(const void* pointer) {
    return emulator::context.static_shared.contains(pointer) || emulator::context.dynamic_shared.contains(pointer);
}
inline bool __isGlobal(const void* pointer) { return !__isShared(pointer) && !emulator::context.stack.contains(pointer); }
// An address in the shared state space is the low 32 bits of the pointer.
inline unsigned long long __cvta_generic_to_shared(const void* pointer) { return unsigned((unsigned long long)pointer); }
inline unsigned long long __cvta_generic_to_global(const void* pointer) { return (unsigned long long)pointer; }
inline void* __cvta_global_to_generic(unsigned long long address) { return (void*)address; }

inline void __syncthreads() { request(emulator::BLOCK_BARRIER); }
inline int __syncthreads_count(int vote) { return request(emulator::BLOCK_COUNT, vote != 0); }
inline void __syncwarp(unsigned mask = ~0u) { request(emulator::WARP_BARRIER, 0, 0, mask); }
inline unsigned __ballot_sync(unsigned mask, int vote) { return request(emulator::BALLOT, vote != 0, 0, mask); }
inline unsigned __reduce_add_sync(unsigned mask, unsigned value) { return request(emulator::WARP_SUM, value, 0, mask); }
inline unsigned __match_any_sync(unsigned mask, unsigned long long key) { return request(emulator::MATCH_ANY, key, 0, mask); }
inline unsigned __match_all_sync(unsigned mask, unsigned long long key, int* are_equal) {
    *are_equal = request(emulator::MATCH_ALL, key, 0, mask);
    return *are_equal ? mask : 0;
}
inline unsigned __shfl_sync(unsigned mask, unsigned value, int lane) { return request(emulator::SHUFFLE, value, lane, mask); }
inline unsigned __shfl_up_sync(unsigned mask, unsigned value, unsigned delta) { return request(emulator::SHUFFLE_UP, value, delta, mask); }
inline unsigned __shfl_down_sync(unsigned mask, unsigned value, unsigned delta) { return request(emulator::SHUFFLE_DOWN, value, delta, mask); }
inline unsigned __shfl_xor_sync(unsigned mask, unsigned value, int bits) { return request(emulator::SHUFFLE_XOR, value, bits, mask); }

inline void __nanosleep(unsigned) {}
inline unsigned clock() { return emulator::iteration_count << 12; }

#define ABORT_ON(check) extern "C" void __ubsan_handle_##check(...) { request(emulator::UNDEFINED_BEHAVIOUR); }
ABORT_ON(add_overflow_abort)
ABORT_ON(sub_overflow_abort)
ABORT_ON(mul_overflow_abort)
ABORT_ON(negate_overflow_abort)
ABORT_ON(divrem_overflow_abort)
ABORT_ON(shift_out_of_bounds_abort)
ABORT_ON(float_cast_overflow_abort)
ABORT_ON(load_invalid_value_abort)
ABORT_ON(type_mismatch_v1_abort)
ABORT_ON(builtin_unreachable)
ABORT_ON(missing_return)
#undef ABORT_ON

#define for(...) for (__VA_ARGS__) if (!::emulator::count_iteration()) {} else
#define while(...) while (::emulator::count_iteration() && (__VA_ARGS__))
#define goto if (!::emulator::count_iteration()) {} else goto

