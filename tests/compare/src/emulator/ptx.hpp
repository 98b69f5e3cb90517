// The PTX instructions that `ptx.rs` translates into calls.
namespace emulator {

template <class To, class From> To cast_bits(From value) {
    To result{};
    memcpy(&result, &value, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return result;
}

// `cvt.rzi` saturates. NaN converts to the sign bit if either type has 64 bits, and otherwise to 0.
template <class To, class From> void convert_to_integer(To& result, From x) {
    To sign_bit = To(1) << (8 * sizeof(To) - 1), min = To(-1) < 0 ? sign_bit : 0, max = ~min;
    if (x != x) result = sizeof(To) + sizeof(From) > 8 ? sign_bit : 0;
    else result = x <= From(min) ? min : x >= From(max) ? max : To(x);
}

// Lets other threads run, and then returns the `T` at `address`, which the scheduler has validated.
template <class T> T& access(Operation space, u64 address) { return *(T*)request(space, address, sizeof(T)); }

// Replaces the `T` at `address` by `update(old, a, b)`, and returns the bits of `old`.
template <class T, class Update, class A, class B> u64 update_atomically(Operation space, u64 address, Update update, A a, B b) {
    T& cell = access<T>(space, address);
    T old = cell;
    cell = update(old, cast_bits<T>(a), cast_bits<T>(b));
    return cast_bits<u64>(old);
}

template <class... T> void add_vector(Operation space, u64 address, T... values) {
    float* cell = (float*)request(space, address, sizeof...(T) * sizeof(float));
    ((*cell++ += values), ...);
}

}

