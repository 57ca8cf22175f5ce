//! One cache folder: `ab/ab0123….entry`, in 256 folders by the first byte of the key.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Read, Write};
use std::iter;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use super::entry::MAX_SIZE;
use super::evict::Evictor;
use super::{Entry, Fault, Key, Shader};

/// A hit renews an entry's time only when it is this old, so that most hits write nothing.
const RENEW_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// How often a write starts again when another process has removed its folder or its temporary file.
const RETRIES: usize = 8;

/// Without it the first hit of a day goes through the file system's journal, to record a time that nothing reads.
#[cfg(target_os = "linux")]
const NO_ACCESS_TIME: i32 = libc::O_NOATIME;
#[cfg(not(target_os = "linux"))]
const NO_ACCESS_TIME: i32 = 0;

/// A cache folder. Every method does its work before it returns.
pub struct Store {
    dir: PathBuf,
    /// `None` if the folder is only read.
    evictor: Option<Mutex<Evictor>>,
}

/// A file that has one of the cache's own names.
#[derive(Clone, Debug)]
pub struct StoredFile {
    /// Where it is.
    pub path: PathBuf,
    /// The key in its name, or `None` for a temporary file.
    pub key: Option<Key>,
    /// How many bytes of disk it takes.
    pub disk_size: u64,
    /// When it was written or, to within a day, last used.
    pub used: SystemTime,
}

impl Store {
    /// The cache in `dir`, which is made by the first write.
    pub fn new(dir: PathBuf, size_limit: u64) -> Self {
        Self { dir, evictor: Some(Mutex::new(Evictor::new(size_limit))) }
    }

    pub(super) fn read_only(dir: PathBuf) -> Self {
        Self { dir, evictor: None }
    }

    /// The folder.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The translation under `key`, if its entry is there and whole.
    pub fn get(&self, key: &Key) -> Option<Shader> {
        let file = self.open(key).ok()?;
        let (entry, used) = read(&file, key).ok()?;
        if self.evictor.is_some() && age(used, SystemTime::now()) > RENEW_AFTER {
            _ = file.set_modified(SystemTime::now()); // If this fails, the entry is only evicted sooner.
        }
        entry.shader().ok()
    }

    /// The entry under `key`. This does not count as a use.
    pub fn entry(&self, key: &Key) -> Result<Entry, Fault> {
        Ok(read(&self.open(key)?, key)?.0)
    }

    /// Writes `entry` and evicts what that calls for. After a run of writes, call [`settle`](Self::settle).
    pub fn put(&self, entry: &Entry) -> io::Result<()> {
        let path = self.path(&entry.key());
        // Process ids repeat across containers and machines, so the name is random.
        let temporary = path.with_extension(format!("{:016x}.tmp", RandomState::new().hash_one(())));
        let write = || {
            // No fsync: the checksum catches what a power cut leaves.
            create(&temporary)?.write_all(entry.bytes())?;
            fs::rename(&temporary, &path)
        };
        // `create_dir_all` reports a folder that comes and goes as `AlreadyExists`.
        let lost_a_race = |error: &io::Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists);
        let decided = iter::repeat_with(write).take(RETRIES).find(|written| !written.as_ref().is_err_and(lost_a_race));
        decided.unwrap_or_else(write).map_err(|error| {
            _ = fs::remove_file(&temporary);
            self.failed("write to", error)
        })?;
        if let Some(evictor) = &self.evictor {
            evictor.lock().wrote(self, entry.key(), entry.bytes().len());
        }
        Ok(())
    }

    /// Evicts for the writes that have not yet called for it, which may add up with those of other processes.
    pub fn settle(&self) {
        if let Some(evictor) = &self.evictor {
            evictor.lock().settle(self);
        }
    }

    /// Every file of the cache.
    pub fn files(&self) -> io::Result<Vec<StoredFile>> {
        Ok(self.folders()?.into_iter().flat_map(|folder| self.files_in(folder)).collect())
    }

    /// Removes every file of the cache, and the folders that this empties. Gives the number of entries removed.
    pub fn clear(&self) -> io::Result<usize> {
        let files = self.files()?;
        files.iter().try_for_each(StoredFile::remove).map_err(|error| self.failed("clear", error))?;
        self.folders()?.into_iter().for_each(|folder| _ = self.remove_folder(folder));
        Ok(files.iter().filter(|file| file.key.is_some()).count())
    }

    /// The key folders that exist. Links are not followed.
    fn folders(&self) -> io::Result<Vec<u8>> {
        let children = match fs::read_dir(&self.dir) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            children => children.map_err(|error| self.failed("read", error))?,
        };
        let folders = children.flatten().filter(|child| child.file_type().is_ok_and(|kind| kind.is_dir()));
        Ok(folders.filter_map(|folder| Some(hex(folder.file_name().to_str()?, 2)? as u8)).collect())
    }

    /// Passes over whatever vanishes meanwhile: other processes evict too.
    pub(super) fn files_in(&self, folder: u8) -> impl Iterator<Item = StoredFile> {
        fs::read_dir(self.folder_path(folder)).into_iter().flatten().flatten().filter_map(move |child| {
            let name = child.file_name();
            let (key, suffix) = name.to_str()?.split_once('.')?;
            let key = hex(key, 32).map(Key).filter(|key| key.folder() == folder)?;
            let key = match suffix {
                "entry" => Some(key),
                _ => hex(suffix.strip_suffix(".tmp")?, 16).map(|_| None)?,
            };
            let metadata = child.metadata().ok().filter(fs::Metadata::is_file)?;
            let used = metadata.modified().ok()?;
            Some(StoredFile { path: child.path(), key, disk_size: disk_size(&metadata), used })
        })
    }

    /// The disk that the folder itself takes, if it exists and is no link.
    pub(super) fn folder_size(&self, folder: u8) -> Option<u64> {
        fs::symlink_metadata(self.folder_path(folder)).ok().filter(fs::Metadata::is_dir).as_ref().map(disk_size)
    }

    /// Gives whether it is gone. It stays if it holds any file.
    pub(super) fn remove_folder(&self, folder: u8) -> bool {
        fs::remove_dir(self.folder_path(folder)).is_ok()
    }

    fn folder_path(&self, folder: u8) -> PathBuf {
        self.dir.join(format!("{folder:02x}"))
    }

    fn failed(&self, action: &str, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot {action} the cache in {}: {error}", self.dir.display()))
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.dir.join(format!("{:02x}/{key}.entry", key.folder()))
    }

    fn open(&self, key: &Key) -> io::Result<File> {
        let path = self.path(key);
        // A named pipe in place of an entry would otherwise stop the program for ever.
        let open = |flags| File::options().read(true).custom_flags(libc::O_NONBLOCK | flags).open(&path);
        match open(NO_ACCESS_TIME) {
            // Only a file's owner may ask for that.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => open(0),
            file => file,
        }
    }
}

impl StoredFile {
    /// Removes the file, unless another process already has.
    pub fn remove(&self) -> io::Result<()> {
        fs::remove_file(&self.path).or_else(|error| (error.kind() == ErrorKind::NotFound).then_some(()).ok_or(error))
    }
}

/// Makes the file and, if need be, its folder.
fn create(path: &Path) -> io::Result<File> {
    match (File::create_new(path), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(folder).and_then(|()| File::create_new(path))
        }
        (file, _) => file,
    }
}

/// A time in the future, from a clock that was wrong, counts as old too. Otherwise its file would never be evicted.
pub(super) fn age(used: SystemTime, now: SystemTime) -> Duration {
    now.duration_since(used).unwrap_or_else(|ahead| ahead.duration())
}

fn read(mut file: &File, key: &Key) -> Result<(Entry, SystemTime), Fault> {
    let metadata = file.metadata()?;
    if metadata.len() > MAX_SIZE as u64 {
        return Err(Fault::Large);
    }
    let mut bytes = vec![0; metadata.len() as usize];
    file.read_exact(&mut bytes)?;
    let entry = Entry::parse(bytes)?;
    if entry.key() != *key {
        return Err(Fault::Misplaced);
    }
    Ok((entry, metadata.modified()?))
}

/// Some file systems count a file's blocks only once they have written it out.
fn disk_size(metadata: &fs::Metadata) -> u64 {
    (metadata.blocks() * 512).max(metadata.len())
}

/// Reads exactly `digits` lower-case hex digits.
fn hex(text: &str, digits: usize) -> Option<u128> {
    let plain = text.len() == digits && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    u128::from_str_radix(text, 16).ok().filter(|_| plain)
}
