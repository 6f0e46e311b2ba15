//! The cache's folder: damage, the size limit and the off switch.

use std::fs;
use std::path::Path;

use tempfile::tempdir;
use wavelift::{Cache, CacheStats};

use super::{Request, files, new_cache, storing};

fn size(folder: impl AsRef<Path>) -> u64 {
    files(folder).iter().map(|file| fs::metadata(file).unwrap().len()).sum()
}

#[test]
fn a_damaged_entry_is_translated_again_and_mended() {
    let ((folder, cache), request) = (new_cache(), Request::new(storing(1)));
    Request::new(storing(2)).assert_new(&cache);
    let other = files(&folder).remove(0);
    request.assert_new(&cache);
    let file = files(&folder).into_iter().find(|file| *file != other).unwrap();
    let whole = fs::read(&file).unwrap();

    let places = (0..48).step_by(3).chain((48..whole.len()).step_by(97)).chain([whole.len() - 1]);
    let flipped = |place: usize| [&whole[..place], &[whole[place] ^ 1], &whole[place + 1..]].concat();
    let mut damaged: Vec<_> = places.flat_map(|place| [whole[..place].to_vec(), flipped(place)]).collect();
    damaged.extend([vec![0; whole.len()], [&whole[..], &[0]].concat(), fs::read(other).unwrap()]);
    for bytes in &damaged {
        fs::write(&file, bytes).unwrap();
        assert!(!request.hits(&cache));
        assert_eq!(fs::read(&file).unwrap(), whole);
    }
    assert_eq!(cache.stats().damaged, damaged.len() as u64);
}

#[test]
fn a_folder_that_cannot_be_used_costs_only_translations() {
    let ((folder, cache), request) = (new_cache(), Request::new(storing(1)));
    request.assert_new(&cache);
    let file = files(&folder).remove(0);
    let blocked = Cache::new(file.join("below a file"), 1 << 20);
    assert!(!request.hits(&blocked) && !request.hits(&blocked));
    assert_eq!(blocked.stats().failed_writes, 2);
    assert!(blocked.store(b"name", b"bytes").is_err());

    fs::remove_file(&file).unwrap();
    fs::create_dir(&file).unwrap();
    assert!(!request.hits(&cache));
    assert_eq!(files(&folder), [file]);

    fs::remove_dir_all(&folder).unwrap();
    request.assert_new(&cache);
}

#[test]
fn the_least_recently_used_files_go_and_nobody_else_s() {
    const LIMIT: u64 = 64 << 10;
    let folder = tempdir().unwrap();
    let foreign = ["save.wlc", "0123456789abcdef0123456789abcdef.bin"].map(|name| folder.path().join(name));
    foreign.iter().for_each(|file| fs::write(file, []).unwrap());
    let cache = Cache::new(folder.path(), LIMIT);
    Request::new(storing(0)).assert_new(&cache);
    for value in 1..50 {
        cache.store(&[value], &[value; 4000]).unwrap();
        assert!(size(&folder) <= LIMIT);
        assert!(Request::new(storing(0)).hits(&cache));
    }
    let kept: Vec<_> = (1..50).filter(|&value| cache.load(&[value]) == Some(vec![value; 4000])).collect();
    assert!(kept.len() >= 13 && kept.iter().copied().eq(50 - kept.len() as u8..50), "{kept:?}");

    assert!(cache.store(b"too large", &[0; LIMIT as usize]).is_err());
    assert!(cache.load(&[49]).is_some());
    Cache::new(folder.path(), 8192).store(b"under a lower limit", &[0; 4000]).unwrap();
    assert!(size(&folder) <= 8192 && foreign.iter().all(|file| file.exists()));
}

#[test]
fn a_blob_comes_back_by_its_name() {
    let (folder, cache) = new_cache();
    for (name, bytes) in [(&b"../a"[..], &b"old"[..]), (b"../a", b"new"), (b"", b"")] {
        cache.store(name, bytes).unwrap();
    }
    let again = Cache::new(folder.path(), 1 << 20);
    assert_eq!([&b"../a"[..], b"", b"b"].map(|name| again.load(name)), [Some(b"new".into()), Some(vec![]), None]);
    assert_eq!(files(&folder).len(), 2);
}

#[test]
fn a_cache_that_is_off_reads_and_writes_nothing() {
    let (folder, cache) = new_cache();
    Request::new(storing(1)).assert_new(&cache);
    for off in [Cache::off(), Cache::new(folder.path(), 0)] {
        assert!([1, 2, 2].into_iter().all(|value| !Request::new(storing(value)).hits(&off)));
        off.store(b"name", b"bytes").unwrap();
        assert_eq!((off.load(b"name"), off.stats()), (None, CacheStats::default()));
    }
    assert_eq!(files(&folder).len(), 1);
}

#[test]
fn caches_on_one_folder_never_see_half_a_file_while_they_write_and_evict() {
    let folder = tempdir().unwrap();
    let work = |cache: Cache| {
        (0..60).for_each(|round| _ = Request::new(storing(round / 2 % 12)).hits(&cache));
        cache.stats()
    };
    std::thread::scope(|scope| {
        for thread in [(); 4].map(|()| scope.spawn(|| work(Cache::new(folder.path(), 32 << 10)))) {
            let stats = thread.join().unwrap();
            assert!(stats.damaged == 0 && stats.hits > 0, "{stats:?}");
        }
    });
}
