//! Atomic operations on several adjacent cells at once.

use super::{AtomicNumber, format_instruction};
use crate::cpu::AtomicKind::Reduction;
use crate::{Cells, DeviceScope, Element, Relaxed, device};

#[device]
impl<T: Element> Cells<T> {
    /// Replaces each of the `min(count, N)` elements from `start` with `change(offset, value)`,
    /// where `offset` is relative to `start`. Each is a relaxed [`update`](crate::Atomic::update).
    ///
    /// Elements that share a 4-byte word take one request.
    #[track_caller]
    pub fn update_atomically<const N: usize>(
        &mut self,
        start: usize,
        count: u32,
        mut change: impl FnMut(usize, T) -> T,
    ) {
        let cells = &mut self[start..start.wrapping_add(N.min(count as usize))];
        if !cells.try_update_words::<N>(&mut change) {
            #[unroll]
            for index in 0..N {
                if index < cells.len() {
                    cells.atomic(index).update(Relaxed, |old| change(index, old));
                }
            }
        }
    }

    /// Updates elements narrower than 4 bytes, and returns whether it did. `first_bit` is the bit
    /// offset of the first element from the current word.
    #[unsafe(cuda(
        r#"$polls if constexpr (sizeof($T) < 4) {
        auto [cell, shift, value_mask] = rs::atomic::in_word<u32>($self.item, 0u);
        int len = $self.len;
        if (len > 0) for (int first_bit = shift; first_bit + len * int(rs::BITS<$T>) > 0; first_bit -= 32, ++cell) {
        u32 old, a = 0, b = 0, failures = 0;
        do {
        ${format_instruction::<u32, Relaxed, DeviceScope>("ld", "b32", "%0, [%1]")}
        do {
        a = b = old;
        #pragma unroll
        for (u32 i = 0; i < ${N}; ++i) {
        u32 bit = first_bit + i * rs::BITS<$T>;
        if (bit < 32 && i < len) b ^= u32(rs::Unsigned<$T>(a >> bit ^ rs::bits<u32>($_change(usize(i), rs::bits<$T>(a >> bit))))) << bit;
        }
        ${format_instruction::<u32, Relaxed, DeviceScope>("atom", "cas.b32", "%0, [%1], %2, %3")}
        } while (old != a && !rs::atomic::pauses(cell, failures));
        } while (old != a);
        }
        }
        return sizeof($T) < 4;"#
    ))]
    fn try_update_words<const N: usize>(&mut self, _change: impl FnMut(usize, T) -> T) -> bool {
        false
    }
}

#[device]
impl<T: AtomicNumber> Cells<T> {
    /// Adds to `N` elements from `start` on, each atomically and with relaxed ordering. It reads
    /// nothing that a later [`fence`](crate::fence()) could acquire.
    ///
    /// From sm_90 on, two or four aligned `f32` in global memory take one request.
    #[track_caller]
    pub fn add_atomically<const N: usize>(&mut self, start: usize, values: [T; N]) {
        let cells = &mut self[start..start.wrapping_add(N)];
        if !cells.try_add_as_vector(values) {
            #[unroll]
            for (index, value) in values.into_iter().enumerate() {
                cells.atomic(index).fetch_add(value, Relaxed);
            }
        }
    }

    /// Adds with one vector instruction, and returns whether it did. The CPU device takes this path
    /// wherever any GPU might.
    #[track_caller]
    #[unsafe(cuda(
        "#if __CUDA_ARCH__ >= 900
        auto* cell = $self.item;
        auto* parts = $values.item;
        if (__isGlobal(cell) && usize(cell) % (4 * ${N.max(1)}) == 0) {
        ${get_vector_add_text::<T, N>()}
        }
        #endif
        return false;"
    ))]
    fn try_add_as_vector<const N: usize>(&mut self, values: [T; N]) -> bool {
        if get_vector_add_text::<T, N>().is_empty() {
            return false;
        }
        for (index, value) in values.into_iter().enumerate() {
            self.atomic(index).apply_on_cpu::<Relaxed>(Reduction, |old| Some(old.plus(value)));
        }
        true
    }
}

/// Returns the statements that add and return, or `""` if PTX has no such instruction.
fn get_vector_add_text<T: AtomicNumber, const N: usize>() -> &'static str {
    match (T::ADD, N) {
        ("add.f32", 2) => {
            r#"asm volatile("red.relaxed.gpu.global.add.v2.f32 [%0], {%1, %2};" :: "l"(cell), "f"(parts[0]), "f"(parts[1]) : "memory"); return true;"#
        }
        ("add.f32", 4) => {
            r#"asm volatile("red.relaxed.gpu.global.add.v4.f32 [%0], {%1, %2, %3, %4};" :: "l"(cell), "f"(parts[0]), "f"(parts[1]), "f"(parts[2]), "f"(parts[3]) : "memory"); return true;"#
        }
        _ => "",
    }
}
