// 16-bit floats. As in the half crate, arithmetic goes through f32 and rounds once more.
namespace rs::half {

template <bool BRAIN> struct Half {
    u16 bits;
    static RS_FN Half from(float x) {
        Half result;
        if constexpr (BRAIN) {
            u32 wide = rs::bits<u32>(x);
            result.bits = u16(x != x ? wide >> 16 | 0x40 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16);
        } else {
            asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(x));
        }
        return result;
    }
    RS_FN float wide() const {
        if constexpr (BRAIN) return rs::bits<float>(u32(bits) << 16);
        float x;
        asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
        return x;
    }
    explicit RS_FN operator float() const { return wide(); }
    explicit RS_FN operator double() const { return wide(); }
    RS_FN Half operator-() const { return {u16(bits ^ 0x8000)}; }
    RS_FN Half operator+(Half b) const { return from(wide() + b.wide()); }
    RS_FN Half operator-(Half b) const { return from(wide() - b.wide()); }
    RS_FN Half operator*(Half b) const { return from(wide() * b.wide()); }
    RS_FN Half operator/(Half b) const { return from(wide() / b.wide()); }
    RS_FN Half operator%(Half b) const { return from(fmodf(wide(), b.wide())); }
    RS_FN bool operator==(Half b) const { return wide() == b.wide(); }
    RS_FN bool operator!=(Half b) const { return wide() != b.wide(); }
    RS_FN bool operator<(Half b) const { return wide() < b.wide(); }
    RS_FN bool operator<=(Half b) const { return wide() <= b.wide(); }
    RS_FN bool operator>(Half b) const { return wide() > b.wide(); }
    RS_FN bool operator>=(Half b) const { return wide() >= b.wide(); }
};
typedef Half<false> f16;
typedef Half<true> bf16;

}
