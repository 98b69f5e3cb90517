// Wide loads and stores, and copies to shared memory that need no register.
namespace rs::memory {

template <usize SIZE> struct WordOf { typedef typename Sized<SIZE>::Unsigned Type; };
template <> struct WordOf<16> { typedef uint4 Type; };
// The widest word that divides `SIZE` bytes.
template <usize SIZE> using Word = typename WordOf<SIZE % 16 ? SIZE & -SIZE : 16>::Type;

// Both ways of loading give `Words`, so that they are taken apart only where they are used.
template <class W, bool ONCE, class Words> RS_FN Words load_words(const void* from) {
    Array<W, sizeof(Words) / sizeof(W)> words;
    #pragma unroll
    for (u32 i = 0; i < sizeof(Words) / sizeof(W); ++i) words.item[i] = ONCE ? __ldcs((const W*)from + i) : ((const W*)from)[i];
    return bits<Words>(words);
}
// Narrow elements in global memory are cut from the aligned words that hold them.
template <bool ONCE, class Words, class T> RS_FN Words load_unaligned(const T* from) {
    if constexpr (alignof(T) < 4 && sizeof(Words) % 4 == 0 && sizeof(Words) > 4) {
        if (__isGlobal(from)) {
            u32 skipped = usize(from) % 4;
            const u32* first = (const u32*)((const u8*)from - skipped);
            constexpr u32 N = sizeof(Words) / 4;
            auto words = load_words<u32, ONCE, Array<u32, N>>(first);
            u32 last = first[skipped ? N : N - 1];
            #pragma unroll
            for (u32 i = 0; i < N; ++i) words.item[i] = __funnelshift_r(words.item[i], i + 1 < N ? words.item[i + 1] : last, 8 * skipped);
            return bits<Words>(words);
        }
    }
    return load_words<Word<alignof(T)>, ONCE, Words>(from);
}
template <class W, bool ONCE, class V> RS_FN void store_words(void* to, V values) {
    auto words = bits<Array<W, sizeof(V) / sizeof(W)>>(values);
    #pragma unroll
    for (u32 i = 0; i < sizeof(V) / sizeof(W); ++i)
        if (ONCE) __stcs((W*)to + i, words.item[i]); else ((W*)to)[i] = words.item[i];
}

// `ONCE` tells the cache that global memory will not be needed again.
template <usize N, bool ONCE, class T> RS_FN Array<T, N> load(const T* from) {
    typedef Word<sizeof(T) * N> W;
    if constexpr (N == 0) return {};
    else if (ONCE && !__isGlobal(from)) return load<N, false>(from);
    else {
        typedef Array<W, sizeof(T) * N / sizeof(W)> Words;
        Words words;
        if (__builtin_expect(sizeof(W) <= alignof(T) || usize(from) % sizeof(W) == 0, 1)) {
            words = load_words<W, ONCE, Words>(from);
        } else {
            // A loop of one round stays a branch. Were both ways merely predicated, each wide load
            // would wait for the loads before it.
            u32 warps;
            #pragma unroll 1
            do {
                words = load_unaligned<ONCE, Words>(from);
                asm volatile("mov.u32 %0, %%nwarpid;" : "=r"(warps) :: "memory");
            } while (warps == 0);
        }
        if constexpr (sizeof(T) < 4 && sizeof(Words) % 4 == 0) {
            auto whole = bits<Array<u32, sizeof(Words) / 4>>(words);
            #pragma unroll
            for (u32& word : whole.item) asm("" : "+r"(word));
            return bits<Array<T, N>>(whole);
        }
        return bits<Array<T, N>>(words);
    }
}
template <bool ONCE, class T, usize N> RS_FN void store(T* to, Array<T, N> values) {
    typedef Word<sizeof(T) * N> W;
    if constexpr (N == 0) return;
    else if (ONCE && !__isGlobal(to)) store<false>(to, values);
    else if (sizeof(W) <= alignof(T) || usize(to) % sizeof(W) == 0) store_words<W, ONCE>(to, values);
    else store_words<Word<alignof(T)>, ONCE>(to, values);
}

// Checks the last of `count` elements, at most `N`, that lie `stride` apart, and gives the first.
template <u32 N, class T> RS_FN T* strided(Slice<T> all, usize start, u32 stride, u32 count, Site site) {
    usize last = start + usize((count < N ? count : N) - 1) * stride;
    check(N == 0 | count == 0 | (start <= last & last < all.len), site, BAD_INDEX, last < start ? ~usize(0) : last, all.len);
    return all.item + start;
}
// Both factors have 32 bits, so the address is one instruction.
template <class T> RS_FN T& step(T* first, u32 stride, u32 i) { return *(T*)((u8*)first + usize(stride) * u32(i * sizeof(T))); }

// Whether it pays to test an address for wider words than the element's alignment promises.
template <class T> constexpr bool TRIES_WIDER_WORDS = sizeof(Word<sizeof(T)>) > alignof(T) && (alignof(T) < 4 || sizeof(T) > 16);
template <u32 N, class T> RS_FN Array<T, N> load_strided(T* first, u32 stride, u32 count) {
    typedef Word<sizeof(T)> W;
    typedef Array<W, sizeof(T) / sizeof(W)> Words;
    if constexpr (TRIES_WIDER_WORDS<T> && N > 0) {
        Array<Words, N> all{};
        if (__builtin_expect(usize(first) % sizeof(W) == 0, 1)) {
            #pragma unroll
            for (u32 i = 0; i < N; ++i) if (i < count) all.item[i] = load_words<W, false, Words>(&step(first, stride, i));
        } else {
            #pragma unroll
            for (u32 i = 0; i < N; ++i) if (i < count) all.item[i] = load_words<Word<alignof(T)>, false, Words>(&step(first, stride, i));
        }
        return bits<Array<T, N>>(all);
    } else {
        Array<T, N> values{};
        #pragma unroll
        for (u32 i = 0; i < N; ++i) if (i < count) values.item[i] = read(step(first, stride, i));
        return values;
    }
}
template <class T, usize N> RS_FN void store_strided(T* first, u32 stride, u32 count, Array<T, N> values) {
    typedef Word<sizeof(T)> W;
    if (TRIES_WIDER_WORDS<T> && __builtin_expect(usize(first) % sizeof(W) == 0, 1)) {
        #pragma unroll
        for (u32 i = 0; i < N; ++i) if (i < count) store_words<W, false>(&step(first, stride, i), values.item[i]);
    } else {
        #pragma unroll
        for (u32 i = 0; i < N; ++i) if (i < count) step(first, stride, i) = values.item[i];
    }
}

// Normalizes each `bool` in `word`, which starts `offset` bytes into an array of `T`.
template <class T, class W> RS_FN W repair_word(W word, usize offset) {
    // Afterwards `layout` is 1 at the offset of each `bool`, and 2 elsewhere.
    alignas(T) auto layout = Array<u8, sizeof(T)>::repeat(2);
    repair(*(T*)&layout);
    auto bytes = bits<Array<u8, sizeof(W)>>(word);
    #pragma unroll
    for (u32 i = 0; i < sizeof(W); ++i)
        if (layout.item[(offset + i) % sizeof(T)] == 1) bytes.item[i] = bytes.item[i] != 0;
    return bits<W>(bytes);
}
// `from` points into the array that starts at `source`.
template <class T, class W> RS_FN void copy_word(W* to, const W* from, const T* source) {
    // Global memory must stay valid, since a kernel reads `&[T]` without normalizing.
    if constexpr (HAS_BOOL<T>) {
        if (__isShared(from)) {
            *to = repair_word<T>(*from, (const u8*)from - (const u8*)source);
            return;
        }
    }
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof(W) >= 4) {
        if (__isShared(to) && __isGlobal(from)) {
            u32 target = u32(__cvta_generic_to_shared(to));
            if constexpr (sizeof(W) == 16) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" :: "r"(target), "l"(from) : "memory");
            else asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" :: "r"(target), "l"(from), "n"(sizeof(W)) : "memory");
            return;
        }
    }
#endif
    *to = *from;
}
template <class W, class N, class T> RS_FN void copy_words(u8* to, const u8* from, N bytes, u32 rank, u32 threads, const T* source) {
    #pragma unroll 1
    for (N at = rank * sizeof(W); at < bytes; at += threads * sizeof(W)) copy_word((W*)(to + at), (const W*)(from + at), source);
}
template <class N, class T> RS_FN void copy_bytes(u8* to, const T* source, N bytes, u32 rank, u32 threads) {
    typedef Word<alignof(T)> Narrow;
    const u8* from = (const u8*)source;
    if ((usize(to) | usize(from) | bytes) % 16 == 0) return copy_words<uint4>(to, from, bytes, rank, threads, source);
    N head = -usize(from) % 16;
    if ((usize(to) ^ usize(from)) % 16 || head > bytes) head = bytes;
    N tail = head + (bytes - head) / 16 * 16;
    copy_words<uint4>(to + head, from + head, tail - head, rank, threads, source);
    copy_words<Narrow>(to, from, head, rank, threads, source);
    copy_words<Narrow>(to + tail, from + tail, bytes - tail, rank, threads, source);
}
// One thread's share of a copy, in 16-byte words where both sides are aligned alike.
template <class T> RS_FN void copy(Slice<T> target, Slice<T> source, u32 rank, u32 threads) {
    u8* to = (u8*)target.item;
    usize bytes = source.len * sizeof(T);
    if (__isShared(to)) copy_bytes(to, source.item, u32(bytes), rank, threads);
    else copy_bytes(to, source.item, bytes, rank, threads);
}
// One lane's share of copying `count` elements that lie `stride` apart. Each round takes `lanes` of them.
template <class T> RS_FN void gather(T* to, T* from, u32 stride, u32 count, u32 lane, u32 lanes) {
    typedef Word<alignof(T)> W;
    constexpr u32 WORDS = sizeof(T) / sizeof(W);
    for (u32 now; count > 0; count -= now, to += now, from += usize(now) * stride) {
        now = count < lanes ? count : lanes;
        #pragma unroll (WORDS < 8 ? WORDS : 8)
        for (u32 i = 0; i < WORDS; ++i)
            if (u32 own = i * lanes + lane; own < now * WORDS)
                copy_word((W*)to + own, (W*)(from + usize(own / WORDS) * stride) + own % WORDS, from);
    }
}

}
