// What the loops that compare and swap have in common.
namespace rs::atomic {

// The word that holds an atomic, where in it that starts, and its bits there.
template <class Word> struct InWord { Word* cell; u32 shift; Word own; };
template <class Word, class T> RS_FN InWord<Word> in_word(T* item, Word own) {
    u32 skipped = sizeof(T) < 4 ? usize(item) % 4 : 0;
    return {(Word*)((u8*)item - skipped), 8 * skipped, own << 8 * skipped};
}

// The bits of `word` that do not follow from the `T` in it: those outside `mask`, and those that
// differ because a `bool` was normalized. A compare-and-swap must expect them too.
template <class T, class Word> RS_FN Word get_residue(Word word, u32 shift, Word mask) {
    if constexpr (HAS_BOOL<T>) return word ^ (bits<Word>(bits<T>(word >> shift)) << shift & mask);
    else return word & ~mask;
}

// Counts a failed swap, and tells whether it has paused, so that the cell must be read again.
// A swap succeeds only if no other did since its read. Were all threads of a launch to try again at
// once, each success would wait for a failure of every one of them. Few do best without a pause.
RS_FN bool pauses(const void* cell, u32& failures) {
    constexpr u32 FEW = 2048;
    if (__builtin_expect(++failures <= FEW || __isShared(cell), 1)) return false;
    // Up to 2^12 cycles at first, and 2^22 at last. Each warp must draw a time of its own: with equal
    // calls of `__nanosleep`, one swap succeeds in each pause.
    u32 start = clock(), cycles = start * 0x9e3779b9 >> (20 - min((failures - FEW) / 32, 10u));
    while (u32(clock()) - start < cycles) {}
    return true;
}

}
