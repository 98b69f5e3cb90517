//! The on-disk cache of CUBINs.
//!
//! An entry holds a checksum, the whole key and the CUBIN, so one that is corrupt or belongs to
//! another key is never served. Any I/O error only costs a recompilation.

use super::SetupError;
use crate::Result;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

const DEFAULT_MIB: u64 = 256;

/// Entries are sharded over this many directories, each with an equal part of the size limit, so
/// that an eviction scans few files.
const SHARD_COUNT: u64 = 16;

const ENTRY_EXTENSION: &str = "cubin";
const TEMPORARY_EXTENSION: &str = "draft";

pub(super) struct Cache {
    pub directory: PathBuf,
    pub max_bytes: u64,
}

fn hash_parts(parts: &[&[u8]]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for part in parts {
        hasher.write_usize(part.len());
        hasher.write(part);
    }
    hasher.finish()
}

/// Returns the operating system's per-user cache directory.
fn find_user_cache_directory() -> Option<PathBuf> {
    let variable_name = if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" };
    let candidates = [
        std::env::var_os(variable_name).map(PathBuf::from),
        std::env::home_dir().map(|h| h.join(".cache")),
    ];
    candidates.into_iter().flatten().find(|directory| directory.is_absolute())
}

impl Cache {
    /// Returns `None` if the cache is disabled, or the user has no home directory.
    pub fn from_env() -> Result<Option<Self>> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let mib = variable("GPU_CACHE_MIB").map_or(Ok(DEFAULT_MIB), |value| {
            let value = value.to_string_lossy();
            let choices = "a whole number, or 0 for no cache";
            value.trim().parse().map_err(|_| SetupError::variable("GPU_CACHE_MIB", &value, choices))
        })?;
        let directory = variable("GPU_CACHE_DIR")
            .map(PathBuf::from)
            .or_else(|| Some(find_user_cache_directory()?.join("gpu-runtime")));
        let max_bytes = mib.saturating_mul(1 << 20);
        Ok(directory.filter(|_| mib > 0).map(|directory| Self { directory, max_bytes }))
    }

    fn get_path(&self, key: &[u8]) -> PathBuf {
        let name = hash_parts(&[key]);
        self.directory
            .join(format!("cubins-{:x}/{name:016x}.{ENTRY_EXTENSION}", name % SHARD_COUNT))
    }

    pub fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        let path = self.get_path(key);
        let entry = fs::read(&path).ok()?;
        let (checksum, rest) = entry.split_first_chunk()?;
        let cubin = rest.strip_prefix(key)?;
        if u64::from_le_bytes(*checksum) != hash_parts(&[key, cubin]) {
            return None;
        }
        // Eviction is LRU by modification time. This fails harmlessly in a read-only directory.
        let _ = set_modified_time(&path, SystemTime::now());
        Some(cubin.to_vec())
    }

    pub fn put(&self, key: &[u8], cubin: &[u8]) -> io::Result<()> {
        static TEMPORARY_COUNT: AtomicU64 = AtomicU64::new(0);
        let entry = [&hash_parts(&[key, cubin]).to_le_bytes(), key, cubin].concat();
        let (path, capacity) = (self.get_path(key), self.max_bytes / SHARD_COUNT);
        let Some(shard) = path.parent().filter(|_| entry.len() as u64 <= capacity) else {
            return Ok(());
        };
        create_private_directory(shard)?;
        let writer = format!("{}-{}", std::process::id(), TEMPORARY_COUNT.fetch_add(1, Relaxed));
        let temporary_path = path.with_extension(format!("{writer}.{TEMPORARY_EXTENSION}"));
        let mut file = File::create_new(&temporary_path)?;
        let written = file.write_all(&entry).and_then(|()| fs::rename(&temporary_path, &path));
        written.or_else(|_| fs::remove_file(&temporary_path))?;
        evict(shard, capacity)
    }
}

fn set_modified_time(path: &Path, time: SystemTime) -> io::Result<()> {
    // Windows sets a file's times only through a handle with write access.
    File::options().write(true).open(path)?.set_modified(time)
}

/// Creates `directory` for the owner only, since write access allows running code on the GPU.
fn create_private_directory(directory: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(directory)
}

/// Removes the oldest files of `shard` beyond `capacity` bytes, including temporary files that a
/// crash left.
fn evict(shard: &Path, capacity: u64) -> io::Result<()> {
    let describe = |path: PathBuf| {
        path.extension().filter(|&kind| kind == ENTRY_EXTENSION || kind == TEMPORARY_EXTENSION)?;
        let metadata = path.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), path))
    };
    let mut files: Vec<_> =
        fs::read_dir(shard)?.flatten().filter_map(|file| describe(file.path())).collect();
    files.sort();
    let mut total = 0;
    for (_, bytes, path) in files.into_iter().rev() {
        total += bytes;
        if total > capacity {
            // Another process may have removed it already.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_cache_evicts_the_least_recently_used_entries() {
        let directory = std::env::temp_dir().join(format!("gpu-cache-test-{}", std::process::id()));
        let cache = Cache { directory, max_bytes: SHARD_COUNT * 3500 };
        let shard = cache.get_path(b"used").parent().unwrap().to_owned();
        let keys =
            (0u32..).map(u32::to_le_bytes).filter(|key| cache.get_path(key).starts_with(&shard));
        let keys: Vec<_> = keys.take(5).collect();
        let set_timestamp = |path: &Path, seconds| {
            let time = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(seconds);
            set_modified_time(path, time).unwrap();
        };

        cache.put(b"used", &[1; 1000]).unwrap();
        for (name, seconds) in [("notes.txt", 1), ("crashed.draft", 2)] {
            fs::write(shard.join(name), [0; 1000]).unwrap();
            set_timestamp(&shard.join(name), seconds);
        }
        for (key, seconds) in keys[..4].iter().zip(10..) {
            set_timestamp(&cache.get_path(b"used"), 0);
            assert_eq!(cache.get(b"used"), Some(vec![1; 1000]));
            cache.put(key, &[2; 1000]).unwrap();
            set_timestamp(&cache.get_path(key), seconds);
        }
        cache.put(&keys[4], &[3; 4000]).unwrap();

        let kept: Vec<_> = keys.iter().map(|key| cache.get(key).is_some()).collect();
        assert_eq!(kept, [false, false, true, true, false]);
        assert!(shard.join("notes.txt").exists() && !shard.join("crashed.draft").exists());
        fs::remove_dir_all(&cache.directory).unwrap();
    }
}
