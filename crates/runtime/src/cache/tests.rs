use std::time::Duration;

use super::*;

const LIMIT: u64 = 1 << 20;

fn cache_in(root: &tempfile::TempDir) -> Cache {
    Cache { folder: root.path().join("compiled"), room: Room::new(LIMIT) }
}

fn bytes_in(cache: &Cache) -> u64 {
    cache.folder.read_dir().unwrap().map(|entry| entry.unwrap().metadata().unwrap().len()).sum()
}

fn age(path: PathBuf, seconds: u64) {
    let then = SystemTime::now() - Duration::from_secs(seconds);
    File::options().write(true).open(path).unwrap().set_modified(then).unwrap();
}

#[test]
fn every_truncation_and_every_changed_byte_is_a_miss() {
    let root = tempfile::tempdir().unwrap();
    let (cache, key) = (cache_in(&root), Key::of("source"));
    cache.store(&key, b"value").unwrap();
    assert_eq!(cache.load(&key).unwrap(), b"value");
    let path = cache.folder.join(key.file_name());
    let whole = std::fs::read(&path).unwrap();
    for at in 0..whole.len() {
        let mut changed = whole.clone();
        changed[at] ^= 1;
        for damaged in [&whole[..at], &changed] {
            std::fs::write(&path, damaged).unwrap();
            assert_eq!(cache.load(&key), None, "byte {at}");
        }
    }
}

#[test]
fn an_entry_under_the_name_of_another_key_is_a_miss() {
    let root = tempfile::tempdir().unwrap();
    let (cache, keys) = (cache_in(&root), [Key::of(("ab", "c")), Key::of(("a", "bc"))]);
    cache.store(&keys[0], b"value").unwrap();
    let [from, to] = keys.each_ref().map(|key| cache.folder.join(key.file_name()));
    std::fs::rename(from, to).unwrap();
    assert_eq!(cache.load(&keys[1]), None);
}

#[test]
fn the_entries_unused_for_longest_make_room() {
    let root = tempfile::tempdir().unwrap();
    let (cache, value) = (cache_in(&root), vec![7; 100_000]);
    for number in 0..30 {
        cache.store(&Key::of(number), &value).unwrap();
        age(cache.folder.join(Key::of(number).file_name()), 100 - number);
        assert!(cache.load(&Key::of(0_u64)).is_some() && bytes_in(&cache) <= LIMIT);
    }
    assert!(cache.load(&Key::of(29_u64)).is_some() && cache.load(&Key::of(1_u64)).is_none());
    cache.store(&Key::of("huge"), &vec![0; LIMIT as usize]).unwrap();
    assert!(cache.load(&Key::of("huge")).is_none() && cache.load(&Key::of(29_u64)).is_some());
}

#[test]
fn abandoned_drafts_are_removed_and_strangers_are_left() {
    let root = tempfile::tempdir().unwrap();
    let cache = cache_in(&root);
    folder::create(&cache.folder).unwrap();
    let files = [("old.draft", 3600), ("new.draft", 0), ("notes.txt", 3600)];
    for (name, seconds) in files {
        std::fs::write(cache.folder.join(name), "half").unwrap();
        age(cache.folder.join(name), seconds);
    }
    cache.store(&Key::of(1), b"value").unwrap();
    assert_eq!(files.map(|(name, _)| cache.folder.join(name).exists()), [false, true, true]);
}

#[test]
fn readers_see_whole_values_while_others_write_and_evict() {
    let root = tempfile::tempdir().unwrap();
    let work = || {
        let cache = cache_in(&root);
        let mut hits = 0;
        for number in (0..200_u8).map(|round| round / 4) {
            match cache.load(&Key::of(number)) {
                Some(value) => hits += usize::from(value == [number; 5000]),
                None => drop(cache.store(&Key::of(number), &[number; 5000])),
            }
            assert!(cache.load(&Key::of(number)).is_none_or(|value| value == [number; 5000]));
        }
        assert!(hits > 0);
    };
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(work))));
}

#[cfg(unix)]
#[test]
fn other_users_can_neither_read_entries_nor_supply_them() {
    use std::os::unix::fs::PermissionsExt;
    let root = tempfile::tempdir().unwrap();
    let (cache, key) = (cache_in(&root), Key::of(1));
    let open_up = |path| std::fs::set_permissions(path, PermissionsExt::from_mode(0o777)).unwrap();
    std::fs::create_dir(&cache.folder).unwrap();
    open_up(&cache.folder);
    cache.store(&key, b"value").unwrap();
    let file = cache.folder.join(key.file_name());
    let modes = [&cache.folder, &file].map(|it| it.metadata().unwrap().permissions().mode());
    assert_eq!(modes.map(|mode| mode & 0o777), [0o700, 0o600]);
    open_up(&file);
    assert_eq!(cache.load(&key), None);
}
