
// The functions that `library.rs` calls. `EMULATED_KERNEL` and `EMULATED_COARSENED` name the entries.
namespace emulator {

// A braced initializer evaluates its arguments from left to right, which a call does not.
struct Call {
    template <class... P> Call(void kernel(P...), P... arguments) { kernel(arguments...); }
};
template <class... P> void call_kernel(void kernel(P...), const u64* const* arguments) { Call{kernel, *(P*)*arguments++...}; }
template <class... P> u64 sum_parameter_sizes(void(P...)) { return (sizeof(P) + ...); }

#pragma GCC visibility push(default)
extern "C" void run_thread(const Context* initial_context, const u64* const* arguments) {
    context = *initial_context;
    call_kernel(program::EMULATED_KERNEL, arguments);
}
extern "C" void run_coarsened_thread(const Context* initial_context, const u64* const* arguments) {
    context = *initial_context;
    call_kernel(program::EMULATED_COARSENED, arguments);
}
extern "C" u64 get_parameter_bytes() { return sum_parameter_sizes(program::EMULATED_KERNEL); }
extern "C" void* get_static_shared_pointer() {
    static __shared__ u32 variable;
    return &variable;
}
#pragma GCC visibility pop

}
