//! Asynchronous copies. From sm_80 on, copies from global to shared memory bypass the registers;
//! all others are plain loads and stores.

use crate::{Block, Cells, Element, Warp, cpu, device};

#[device]
impl Block {
    /// Starts this thread's part of the copy of `source` to the start of `target`.
    ///
    /// All threads of the block pass the same arguments. The copy is complete once each has
    /// called [`commit_copies()`] and [`wait_copies()`], and the block has then synchronised. It is
    /// fastest if `source` and `target` have the same [`misalignment(16)`](Cells::misalignment).
    #[track_caller]
    #[unsafe(intrinsic(collective, result = Computed(Grid)))]
    pub fn copy_async<T: Element>(self, target: &mut Cells<T>, source: &Cells<T>) {
        copy_partition(&mut target[..source.len()], source, self.rank(), self.size(), true);
    }
}

#[device]
impl Warp {
    /// Like [`Block::copy_async`], for the lanes of this warp.
    #[track_caller]
    #[unsafe(intrinsic(collective, result = Computed(Grid)))]
    pub fn copy_async<T: Element>(self, target: &mut Cells<T>, source: &Cells<T>) {
        copy_partition(&mut target[..source.len()], source, self.lane(), self.lanes(), false);
    }

    /// Like [`copy_async`](Self::copy_async), for the `count` elements `start`, `start + stride`
    /// and so on of `source`.
    ///
    /// Consecutive lanes write consecutive words of the element's alignment. A lane that stored a
    /// whole struct would fill only part of a sector with each field.
    #[track_caller]
    #[unsafe(intrinsic(collective, result = Computed(Grid)))]
    pub fn gather_async<T: Element>(
        self,
        target: &mut Cells<T>,
        source: &Cells<T>,
        start: usize,
        stride: u32,
        count: u32,
    ) {
        let target = &mut target[..count as usize];
        gather_partition(target, source, start, stride, self.lane(), self.lanes());
    }
}

/// Faults unless all threads of the group pass the same arguments.
#[track_caller]
fn assert_same_copy<T: Element>(group: cpu::Group, target: &Cells<T>, source: *mut T, stride: u32) {
    let arguments = [target.data().addr(), source.addr(), target.len(), stride as usize];
    let mismatch = "the arguments of `copy_async` or `gather_async` differ from those of the first \
                    thread to arrive; every thread must pass the whole source and target";
    cpu::assert_same_in_group(group, if target.is_empty() { [0; 4] } else { arguments }, mismatch);
}

#[device]
#[track_caller]
#[unsafe(cuda(
    "$T* first = rs::memory::strided<~0u>($source, $start, $stride, $target.len, $site);
    rs::memory::gather($target.item, first, $stride, $target.len, $lane, $lane_count);"
))]
fn gather_partition<T: Element>(
    target: &mut Cells<T>,
    source: &Cells<T>,
    start: usize,
    stride: u32,
    lane: u32,
    lane_count: u32,
) {
    assert_same_copy(cpu::Group::Warp, target, source.data().wrapping_add(start), stride);
    let Some(last) = target.len().checked_sub(1) else { return };
    source.get_element_pointer(start.saturating_add(last * stride as usize));
    let word_size = align_of::<T>().min(16);
    let words_per_element = size_of::<T>() / word_size;
    for word_index in (lane as usize..target.len() * words_per_element).step_by(lane_count as usize)
    {
        let (index, offset) =
            (word_index / words_per_element, word_index % words_per_element * word_size);
        let (target_pointer, source_pointer) = (
            target.get_element_pointer(index),
            source.get_element_pointer(start + index * stride as usize),
        );
        // SAFETY: `get_element_pointer` checks both indices.
        unsafe { cpu::copy_async(target_pointer, source_pointer, offset..offset + word_size) }
    }
}

#[device]
#[track_caller]
#[unsafe(cuda("rs::memory::copy($target, $source, $rank, $group_size);"))]
fn copy_partition<T: Element>(
    target: &mut Cells<T>,
    source: &Cells<T>,
    rank: u32,
    group_size: u32,
    is_block: bool,
) {
    let group = if is_block { cpu::Group::Block } else { cpu::Group::Warp };
    assert_same_copy(group, target, source.data(), 1);

    // The partition must match `rs::memory::copy`, since it decides which barrier is sufficient.
    let (bytes, misalignment) = (source.len() * size_of::<T>(), source.misalignment(16));
    let head = if misalignment == target.misalignment(16) {
        ((16 - misalignment) % 16).min(bytes)
    } else {
        bytes
    };
    let (tail, narrow_size) = (bytes - (bytes - head) % 16, align_of::<T>().min(16));
    for (byte_range, word_size) in
        [(head..tail, 16), (0..head, narrow_size), (tail..bytes, narrow_size)]
    {
        for start in (byte_range.start + rank as usize * word_size..byte_range.end)
            .step_by(group_size as usize * word_size)
        {
            // SAFETY: each range consists of whole words, and callers truncate `target` to
            // `source.len()`.
            unsafe { cpu::copy_async(target.data(), source.data(), start..start + word_size) }
        }
    }
}

/// Commits the copies that this thread has started since its last commit as one group.
#[device]
#[unsafe(cuda(
    "#if __CUDA_ARCH__ >= 800
    asm volatile(\"cp.async.commit_group;\" ::: \"memory\");
    #endif"
))]
pub fn commit_copies() {
    cpu::commit_copies();
}

/// Waits until at most the latest `PENDING` groups of this thread's copies are still running.
#[device]
#[unsafe(cuda(
    "#if __CUDA_ARCH__ >= 800
    asm volatile(\"cp.async.wait_group ${PENDING};\" ::: \"memory\");
    #endif"
))]
pub fn wait_copies<const PENDING: usize>() {
    cpu::wait_copies(PENDING);
}
