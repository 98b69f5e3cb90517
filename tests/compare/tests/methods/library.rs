//! `Option`, `Result`, slices and iterators.

use gpu_compare::{mix, pairs};

#[test]
fn options_and_results() {
    let values = [(false, 0u8), (true, 0), (true, 200)];
    each_agrees!(pairs(&values), |first: (bool, u8), second: (bool, u8)| {
        first.0.then_some(first.1).unwrap();
        first.0.then(|| first.1).expect("a {value}");
        {
            let (a, b) = (first.0.then_some(first.1), second.0.then_some(second.1));
            let tests =
                [a.is_some(), a.is_none(), a.is_some_and(|x| x > 0), a.is_none_or(|x| x > 0)];
            let values = [
                a.unwrap_or(1),
                a.unwrap_or_else(|| 2),
                a.unwrap_or_default(),
                a.map_or(3, |x| !x),
            ];
            let options =
                [a.or(b), a.or_else(|| b), a.filter(|x| *x > 0), a.and_then(|x| x.checked_add(b?))];
            ((tests, values), (options, (a.zip(b), [a < b, a == b])))
        };
        {
            let mut held = first.0.then_some(first.1);
            if let Some(value) = held.as_mut() {
                *value /= 2;
            }
            [held.as_ref().copied(), held.replace(7), held.take(), held]
        };
        first.0.then_some(first.1).ok_or(second).unwrap();
        first.0.then_some(first.1).ok_or(second.1).expect("no value");
        {
            let result = first.0.then_some(first.1).ok_or(second.1);
            let values = [result.unwrap_or(1), result.unwrap_or_else(|error| error)];
            let mapped = [
                result.map(|x| !x).ok(),
                result.map_err(|x| !x).err(),
                result.and_then(|x| Err::<u8, _>(x)).err(),
            ];
            ([result.is_ok(), result.is_err()], (values, mapped))
        };
        {
            let order = first.1.cmp(&second.1);
            let tests = [
                order.is_eq(),
                order.is_ne(),
                order.is_lt(),
                order.is_le(),
                order.is_gt(),
                order.is_ge(),
            ];
            (tests, [order.reverse(), order.then(first.0.cmp(&second.0))])
        };
        [first < second, first >= second];
    });
}

#[test]
fn slices() {
    const ALL: [u8; 5] = [1, 3, 3, 8, 9];
    each_agrees!(pairs(&[0, 1, 2, 3, 5, 6]), |len: usize, n: usize| {
        [ALL[..len].first().copied(), ALL[..len].last().copied(), ALL[..len].get(n).copied()];
        [ALL[..len].is_empty(), ALL[..len].contains(&(n as u8)), ALL[..len] == ALL.as_slice()[..n]];
        [ALL[..len] == [1, 3], &ALL[..len] != [1, 3, 3]];
        ALL[..len].split_first().map(|(first, rest)| (*first, (rest.len(), rest.first().copied())));
        ALL[..len].split_last().map(|(last, rest)| (*last, (rest.len(), rest.last().copied())));
        [
            ALL[..len].iter().min().copied(),
            ALL[..len].iter().max().copied(),
            ALL[..len].iter().cloned().nth(n),
        ];
        {
            let mut all = ALL;
            *all[..len].first_mut().unwrap() = 0;
            *all[..n].last_mut().unwrap() += 1;
            all
        };
        ALL[..len].partition_point(|&x| usize::from(x) < n);
        {
            let (front, back) = ALL[..len].split_at(n);
            (front.len(), back.first().copied())
        };
        ALL[..len].chunks(n).rev().fold(0, |hash, part| mix(hash, (part.len(), part[0]).digest()));
        ALL[..len].chunks_exact(n).fold(0, |hash, part| mix(hash, (part.len(), part[0]).digest()));
        ALL[..len].windows(n).fold(0, |hash, part| mix(hash, (part.len(), part[0]).digest()));
        {
            let mut all = ALL;
            all[..len].reverse();
            all.as_mut_slice()[n..].fill(0);
            all
        };
        {
            let mut all = [0; 5];
            all[..len].copy_from_slice(&ALL[..n]);
            all
        };
        {
            let mut all = ALL;
            if let Some(x) = all.get_mut(n) {
                *x = 0;
            }
            all
        };
        {
            let mut all = ALL;
            for part in all[..len].chunks_mut(n) {
                part[0] = 0;
            }
            all
        };
        {
            let mut all = ALL;
            all.chunks_exact_mut(n).for_each(|part| part.reverse());
            all
        };
        {
            let mut all = ALL;
            let (a, b) = all.split_at_mut(n);
            std::mem::swap(&mut a[0], &mut b[0]);
            all
        };
        // SAFETY: the indices are below five.
        unsafe {
            let mut all = ALL;
            *all.get_unchecked_mut(n % 5) = *ALL.get_unchecked(len % 5);
            all
        };
        {
            let mut all: [usize; 3] = std::array::from_fn(|i| i * n);
            (std::mem::take(&mut all[1]), all)
        };
    });
}

#[test]
fn iterators() {
    each_agrees!(pairs(&[0, 1, 2, 5, 9]), |n: usize, k: usize| {
        (1..n).step_by(k).rev().fold(0, |hash, i| mix(hash, i as u64));
        (1..=n).rev().skip(k).enumerate().fold(0, |hash, item| mix(hash, item.digest()));
        (0..n).skip(k).take(3).rev().fold(0, |hash, i| mix(hash, i as u64));
        (0..n).zip(k..7).enumerate().rev().fold(0, |hash, item| mix(hash, item.digest()));
        (0..n)
            .filter(|i| i % 2 == 1)
            .chain([k, 3])
            .rev()
            .step_by(2)
            .fold(0, |hash, i| mix(hash, i as u64));
        [(k..n).min(), (k..n).max(), (k..n).last(), (k..n).nth(1), (k..n).reduce(|a, b| a * b)];
        [(0..n).min_by_key(|i| i.abs_diff(k) / 2), (0..n).max_by_key(|i| i % 3)];
        [(k..n).min_by(|a, b| (a % 3).cmp(&(b % 3))), (k..n).max_by(|a, b| (b / 2).cmp(&(a / 2)))];
        (0..n).filter_map(|i| i.checked_sub(k)).rev().fold(0, |hash, i| mix(hash, i as u64));
        (0..n).take_while(|i| *i != k).skip(1).chain([k]).fold(0, |hash, i| mix(hash, i as u64));
        (k..n).next().map_or_else(|| n, |first| first + 20);
        [(0..n).find(|i| *i > k), (0..n).map(|i| i * i).position(|square| square > k)];
        [(0..n).all(|i| i < k), (0..n).map(|i| i + 1).any(move |i| i == k)];
        [(k..n).len(), (k..n).count(), (k..n).map(|i| i * 2).sum(), (1..=k).product()];
        [(1..n).contains(&k), (1..=n).contains(&k), (k..n).is_empty(), (k..=n).is_empty()];
        {
            let mut items = (k..n).map(|i| i * 3);
            [items.next(), items.next_back(), items.nth(k), items.next()]
        };
        {
            let mut items = k..n;
            let mut total = 0;
            while let Some(i) = items.next() {
                total += i;
            }
            (total, items.start)
        };
    });
}
