// Rust's types, bounds checks and arithmetic. It needs no CUDA header.
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef long long isize;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef unsigned long long usize;
typedef float f32;
typedef double f64;
#define RS_FN __device__ __forceinline__

namespace rs {

// The types stand apart, so that lookup by argument never finds the functions below.
namespace types {
struct Unit {};
template <class T, usize N> struct Array {
    T item[N ? N : 1];
    RS_FN void fill(T value) {
        if constexpr (sizeof(T) * N > 1024) {
            #pragma unroll 4
            for (usize i = 0; i < N; ++i) item[i] = value;
        } else for (usize i = 0; i < N; ++i) item[i] = value;
    }
    static RS_FN Array repeat(T value) {
        Array all;
        all.fill(value);
        return all;
    }
};
template <class T> struct Slice {
    T* item;
    usize len;
    Slice() = default;
    RS_FN Slice(const T* item, usize len) : item(const_cast<T*>(item)), len(len) {}
    template <usize N> RS_FN Slice(Array<T, N>* array) : item(array->item), len(N) {}
};

// The host reads these three; `cuda/status.rs` has their counterparts.
struct alignas(16) Report {
    u64 values[32];
    u32 taken, code, kernel, source_location, block[3], thread[3];
};
struct Outcome {
    Report fault, rejection;
    u32 arrivals;
};
struct alignas(16) Status {
    u32 has_fault, notified;
    u64 logged, log_size;
    // In the host's memory: one for any new report, and then for each slot one for a fault and one for a rejection.
    volatile u8* flags;
    Outcome* outcomes;
};
// A line of Rust in one launch.
struct Site {
    Status* status;
    // The index of the launch's outcome, or in a graph the address of that index. In a coarsened
    // entry, the top byte is the number of the logical thread plus one.
    u64 slot;
    // The two bits below the kernel's number count the bytes that round dynamic shared memory up to a word.
    // `source_location` is a file and a line. At the entry, it is the logical grid's size along the coarsened axis.
    u32 kernel, source_location;
    RS_FN void select_thread(u32 index) { slot = slot << 8 >> 8 | u64(index + 1) << 56; }
    RS_FN Site operator()(u32 line, u32 file = 0) const { return {status, slot, kernel, file << 22 | line}; }
};
}
using namespace types;

// Faults. The first one of a launch is recorded, and each ends its thread but not the context.

[[noreturn]] RS_FN void unreachable() { __builtin_unreachable(); }
[[noreturn]] RS_FN void end_thread() {
    asm volatile("exit;");
    unreachable();
}
// Raises the flag in the host's memory. Once a thread has passed here, the host can see it.
RS_FN void notify(volatile Status* status) {
    if (status->notified) return;
    status->flags[0] = 1;
    // Not a fence: with one anywhere in a kernel, all its atomics fetch their old values, needed or not.
    asm volatile("st.release.sys.u32 [%0], 1;" :: "l"(&status->notified) : "memory");
}
RS_FN u32 get_slot(Site site) {
    u64 slot = COARSENING_FACTOR > 1 ? site.slot << 8 >> 8 : site.slot;
    return slot >> 16 ? *(const u32*)slot : u32(slot);
}
RS_FN Outcome& get_outcome(Site site) {
    Outcome* outcomes = site.status->outcomes;
    __builtin_assume(__isGlobal(outcomes));
    return outcomes[get_slot(site)];
}
RS_FN volatile u8& get_flag(Site site, bool is_rejection) { return site.status->flags[1 + 2 * get_slot(site) + is_rejection]; }
RS_FN bool claim(Report& report, Site site, u32 code, bool is_rejection) {
    if (*(volatile u32*)&report.taken || atomicExch(&report.taken, 1u)) return false;
    get_flag(site, is_rejection) = 1;
    notify(site.status);
    report.code = code, report.kernel = site.kernel, report.source_location = site.source_location;
    report.block[0] = blockIdx.x, report.block[1] = blockIdx.y, report.block[2] = blockIdx.z;
    report.thread[0] = threadIdx.x, report.thread[1] = threadIdx.y, report.thread[2] = threadIdx.z;
    if (u32 number = site.slot >> 56; COARSENING_FACTOR > 1 && number) {
        u32 row = threadIdx.y * COARSENING_FACTOR + number - 1;
        if (COARSENED_AXIS == 0) report.block[0] = blockIdx.x * COARSENING_FACTOR + number - 1;
        else report.block[1] = blockIdx.y * COARSENING_FACTOR + row / blockDim.y, report.thread[1] = row % blockDim.y;
    }
    return true;
}
template <class T> [[noreturn]] __device__ __noinline__ void panic(Site site, u32 code, T values) {
    Report& report = get_outcome(site).fault;
    if (claim(report, site, code, false)) {
        *(T*)report.values = values;
        *(volatile u32*)&site.status->has_fault = 1;
    }
    end_thread();
}
template <class T> __device__ __noinline__ void reject(Site site, u32 code, T values) {
    Outcome& outcome = get_outcome(site);
    // A rejection after a fault may be a consequence of that fault.
    if (*(volatile u32*)&outcome.fault.taken) return;
    if (claim(outcome.rejection, site, code, true)) *(T*)outcome.rejection.values = values;
}
template <class T> __device__ __noinline__ void print(Site site, u32 code, T values) {
    u64 size = 16 + (sizeof(T) + 15) / 16 * 16, at = atomicAdd(&site.status->logged, size);
    u32* entry = (u32*)((u8*)(site.status + 1) + at);
    if (at < site.status->log_size) entry[0] = site.kernel, entry[1] = code;
    if (at + size <= site.status->log_size) *(T*)(entry + 4) = values;
    notify(site.status);
}
RS_FN void check(bool holds, Site site, u32 code, u64 a = 0, u64 b = 0, u64 c = 0) {
    if (__builtin_expect(!holds, 0)) panic(site, code, Array<u64, 3>{{a, b, c}});
}
// Ends a loop that polls, once its launch has faulted or the host has cancelled it.
RS_FN void watch(Site site, u32& rounds) {
    if (++rounds % 64 == 0 && *(volatile u32*)&site.status->has_fault && get_flag(site, false)) end_thread();
}

// Indexing.

// A buffer's length. One that may live on the device costs every thread time and registers, so
// a launch that has none runs a build without that.
RS_FN usize length(usize len, const usize* count) {
#ifndef RS_NO_COUNTS
    if (count && *count < len) return *count;
#endif
    return len;
}
template <class T> RS_FN T& at(Slice<T> all, usize i, Site site) {
    check(i < all.len, site, BAD_INDEX, i, all.len);
    return all.item[i];
}
template <class T, usize N> RS_FN T& at(Array<T, N>& all, usize i, Site site) { return at(Slice<T>(&all), i, site); }
template <class T> RS_FN Slice<T> range(Slice<T> all, usize start, usize end, Site site) {
    check(start <= end && end <= all.len, site, BAD_RANGE, start, end, all.len);
    return {all.item + start, end - start};
}
template <class T> RS_FN Slice<T> from(Slice<T> all, usize start, Site site) { return range(all, start, all.len, site); }
template <class T> RS_FN Slice<T> through(Slice<T> all, usize start, usize last, Site site) {
    check(last < all.len, site, BAD_RANGE, start, last, all.len);
    return range(all, start, last + 1, site);
}
template <class T> RS_FN Slice<T> part(Slice<T> all, usize start, usize end) { return {all.item + start, end - start}; }
template <class T, usize N> RS_FN Slice<T> as_slice(Array<T, N>* array) { return array; }
// A short array is read by constant indices, so that it can stay in registers. With a loop here,
// NVRTC would not unroll the user's loop around it.
template <usize FIRST = 0, class T, usize N> RS_FN T select(const Array<T, N>* all, usize index) {
    if constexpr (N > 32) return all->item[index];
    else if constexpr (FIRST + 1 >= N) return all->item[FIRST];
    else { T first = all->item[FIRST], later = select<FIRST + 1>(all, index); return index == FIRST ? first : later; }
}
template <class Pair, class A, class B> RS_FN Pair pair(A a, B b) {
    Pair both;
    both._0 = a, both._1 = b;
    return both;
}

// Shared memory holds arbitrary bytes, so each `bool` that is read from `Cells` or built from bits
// is normalized to 0 or 1. The back end gives `_repair` to the structs that contain one.
template <class T, class = void> constexpr bool HAS_BOOL = false;
template <> constexpr bool HAS_BOOL<bool> = true;
template <class T, usize N> constexpr bool HAS_BOOL<Array<T, N>> = HAS_BOOL<T>;
template <class T> constexpr bool HAS_BOOL<T, decltype(((T*)0)->_repair())> = true;
RS_FN bool read(const bool& source) { return *(const u8*)&source != 0; }
RS_FN bool& repair(bool& value) { return value = read(value); }
template <class T> RS_FN T& repair(T& value) {
    if constexpr (HAS_BOOL<T>) value._repair();
    return value;
}
template <class T, usize N> RS_FN Array<T, N>& repair(Array<T, N>& array) {
    if constexpr (HAS_BOOL<T>) for (T& item : array.item) repair(item);
    return array;
}
template <class T> RS_FN T read(const T& source) {
    T copy = source;
    repair(copy);
    return copy;
}
template <class To, class From> RS_FN To bits(From value) {
    To result{};
    memcpy(&result, &value, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    repair(result);
    return result;
}
template <class To, class From> RS_FN To reversed(From value) {
    Array<u8, sizeof(To)> forward = bits<Array<u8, sizeof(To)>>(value), backward;
    for (u32 i = 0; i < sizeof(To); ++i) backward.item[i] = forward.item[sizeof(To) - 1 - i];
    return bits<To>(backward);
}

// Integers. Narrow ones are computed in `Wide`, which is unsigned, so nothing is undefined.

template <usize SIZE> struct Sized;
template <> struct Sized<1> { typedef u8 Unsigned; typedef u32 Wide; };
template <> struct Sized<2> { typedef u16 Unsigned; typedef u32 Wide; };
template <> struct Sized<4> { typedef u32 Unsigned; typedef u32 Wide; };
template <> struct Sized<8> { typedef u64 Unsigned; typedef u64 Wide; };
template <class T> using Unsigned = typename Sized<sizeof(T)>::Unsigned;
template <class T> using Wide = typename Sized<sizeof(T)>::Wide;
template <class T> constexpr u32 BITS = sizeof(T) * 8;
template <class T> constexpr bool SIGNED = T(-1) < T(1);
template <class T> constexpr T MAX = T(Unsigned<T>(-1) >> (SIGNED<T> ? 1 : 0));
template <class T> constexpr T MIN = T(~MAX<T>);

// Copies of values that are too large for registers.
template <class T> RS_FN void copy(T& target, const T& source) {
    typedef typename Sized<alignof(T) < 8 ? alignof(T) : 8>::Unsigned Word;
    #pragma unroll 4
    for (u32 i = 0; i < sizeof(T) / sizeof(Word); ++i) memcpy((Word*)&target + i, (const Word*)&source + i, sizeof(Word));
    repair(target);
}
template <class T> RS_FN T copied(const T& source) {
    T target;
    copy(target, source);
    return target;
}

// The low bits of `wide`. The barriers keep NVRTC from computing in 16 bits, where its assembler
// takes the negation of -32768 for 32768. The mask gives the result a register of its own; without
// it the assembler may pack a second 16-bit value into a 64-bit one that is still needed.
template <class T, class W> RS_FN T cut(W wide) {
    if constexpr (sizeof(T) == 2 && sizeof(W) > 2) {
        u32 word = u32(wide);
        asm("" : "+r"(word));
        word &= 0xffff;
        asm("" : "+r"(word));
        return T(word);
    } else return T(wide);
}
template <class T> RS_FN bool negative(T a) { return SIGNED<T> && i64(a) < 0; }
// A sum or a product of 16 bits need not pay for `cut`: as PTX, it is never turned into a negation.
template <class T> RS_FN T wrapping_add(T a, T b) {
    if constexpr (sizeof(T) != 2) return T(Wide<T>(a) + Wide<T>(b));
    else { asm("add.u16 %0, %0, %1;" : "+h"(a) : "h"(b)); return a; }
}
template <class T> RS_FN T wrapping_mul(T a, T b) {
    if constexpr (sizeof(T) != 2) return T(Wide<T>(a) * Wide<T>(b));
    else { asm("mul.lo.u16 %0, %0, %1;" : "+h"(a) : "h"(b)); return a; }
}
template <class T> RS_FN T wrapping_sub(T a, T b) { return cut<T>(Wide<T>(a) - Wide<T>(b)); }
template <class T> RS_FN usize distance(T start, T end) { return Unsigned<T>(wrapping_sub(end, start)); }
template <class T> RS_FN T wrapping_neg(T a) { return wrapping_sub(T(0), a); }
template <class T, class N> RS_FN T wrapping_shl(T a, N n) { return T(Wide<T>(a) << (u32(n) & (BITS<T> - 1))); }
template <class T, class N> RS_FN T wrapping_shr(T a, N n) { return T(a >> (u32(n) & (BITS<T> - 1))); }

template <class T> RS_FN bool add_overflows(T a, T b) { return (wrapping_add(a, b) < a) != negative(b); }
template <class T> RS_FN bool sub_overflows(T a, T b) { return (wrapping_sub(a, b) > a) != negative(b); }
template <class T> RS_FN bool mul_overflows(T a, T b) {
    T product = wrapping_mul(a, b);
    if constexpr (sizeof(T) < 8) return u64(a) * u64(b) != u64(product);
    else if constexpr (SIGNED<T>) return __mul64hi(a, b) != product >> 63;
    else return __umul64hi(a, b) != 0;
}
template <class T> RS_FN bool div_overflows(T a, T b) { return SIGNED<T> && a == MIN<T> && b == T(-1); }

template <class T> RS_FN T add(T a, T b, Site site) { return check(!add_overflows(a, b), site, ADD), wrapping_add(a, b); }
template <class T> RS_FN T sub(T a, T b, Site site) { return check(!sub_overflows(a, b), site, SUB), wrapping_sub(a, b); }
template <class T> RS_FN T mul(T a, T b, Site site) { return check(!mul_overflows(a, b), site, MUL), wrapping_mul(a, b); }
template <class T> RS_FN T neg(T a, Site site) { return check(a != MIN<T>, site, NEG), wrapping_neg(a); }
template <class T, class N> RS_FN T shl(T a, N n, Site site) { return check(u64(n) < BITS<T>, site, SHL), wrapping_shl(a, n); }
template <class T, class N> RS_FN T shr(T a, N n, Site site) { return check(u64(n) < BITS<T>, site, SHR), wrapping_shr(a, n); }
template <class T> RS_FN T div(T a, T b, Site site) {
    return check(b != 0, site, DIV_ZERO), check(!div_overflows(a, b), site, DIV), T(a / b);
}
template <class T> RS_FN T rem(T a, T b, Site site) {
    return check(b != 0, site, REM_ZERO), check(!div_overflows(a, b), site, REM), T(a % b);
}

// A float as an integer: it saturates, and NaN gives 0. PTX's conversion saturates, which C++'s
// need not, and gives that 0 from 32 bits to 32.
#define RS_CONVERT(To, From, types, to_register, from_register) \
    RS_FN void convert(To& to, From x) { asm("cvt.rzi." types " %0, %1;" : to_register(to) : from_register(x)); }
#define RS_CONVERT_FROM(From, from_register) \
    RS_CONVERT(i32, From, "s32." #From, "=r", from_register) RS_CONVERT(u32, From, "u32." #From, "=r", from_register) \
    RS_CONVERT(i64, From, "s64." #From, "=l", from_register) RS_CONVERT(u64, From, "u64." #From, "=l", from_register)
RS_CONVERT_FROM(f32, "f") RS_CONVERT_FROM(f64, "d")

template <class To, class From> RS_FN To saturate(From x) {
    if constexpr (sizeof(To) < 4) {
        i32 wide = saturate<i32>(x);
        return cut<To>(wide < MIN<To> ? MIN<To> : wide > MAX<To> ? MAX<To> : wide);
    } else {
        To whole;
        convert(whole, x);
        return sizeof(To) + sizeof(From) > 8 && x != x ? 0 : whole;
    }
}

// The block's shape, which is a constant if the kernel declares it.

template <u32 FIXED> RS_FN u32 extent(u32 actual) { return FIXED ? FIXED : actual; }
template <u32 FIXED> RS_FN u32 position(u32 actual) {
    if constexpr (FIXED > 1) __builtin_assume(actual < FIXED);
    return FIXED == 1 ? 0 : actual;
}

// Sends any value between lanes, one word at a time.
template <class T, class Shuffle> RS_FN T shuffle(T value, Shuffle send) {
    auto words = bits<Array<u32, (sizeof(T) + 3) / 4>>(value);
    #pragma unroll
    for (u32& word : words.item) word = send(word);
    return bits<T>(words);
}

}
