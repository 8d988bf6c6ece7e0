//! The files that folders and M3U lists stand for.

use std::io::Read;
use std::path::{Path, PathBuf};

use baton_files::EXTENSIONS;
use baton_language::{decode_text, locate};
use walkdir::WalkDir;

use crate::error::{Error, Result};

const MOST_FILES: usize = 100_000;
const MOST_BYTES: u64 = 16 << 20;

/// Puts each folder's audio files, and each list's entries, in its place.
pub(crate) fn expand(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        let refusal = |why: String| Error::List {
            name: path.display().to_string(),
            why,
        };
        let before = files.len();
        let is_list = has_extension(path, &["m3u", "m3u8"]) && !path.is_dir();
        for entry in if is_list {
            entries(path).map_err(refusal)?
        } else {
            vec![path.clone()]
        } {
            match entry.is_dir() {
                true => files.extend(files_in(&entry, EXTENSIONS, usize::MAX).take(MOST_FILES + 1)),
                false => files.push(entry),
            }
            if files.len() > MOST_FILES {
                return Err(refusal(format!(
                    "baton plays at most {MOST_FILES} files in a run"
                )));
            }
        }
        if files.len() == before {
            return Err(refusal("there is no audio file in it".into()));
        }
    }
    Ok(files)
}

/// A folder's files of these kinds, down to a depth, in the order of their names: without regard to
/// case, and with `2` before `10`. Hidden files are left out.
pub fn files_in(
    folder: &Path,
    extensions: &'static [&str],
    depth: usize,
) -> impl Iterator<Item = PathBuf> {
    let key = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let runs = name
            .as_bytes()
            .chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        let number = |run: &[u8]| str::from_utf8(run).ok()?.parse::<u128>().ok();
        let order = Vec::from_iter(
            runs.map(|run| number(run).map_or((run[0], 0), |number| (b'0', number))),
        );
        (order, entry.file_name().to_owned())
    };
    let walk = WalkDir::new(folder)
        .max_depth(depth)
        .follow_links(true)
        .sort_by_key(key)
        .into_iter();
    let shown = walk.filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    });
    shown.filter_map(move |entry| match entry {
        Ok(entry) => (!entry.file_type().is_dir() && has_extension(entry.path(), extensions))
            .then(|| entry.into_path()),
        // It keeps its place, and whoever opens it says what is wrong.
        Err(error) => (error.path().filter(|path| {
            error.loop_ancestor().is_none() && (path.is_dir() || has_extension(path, extensions))
        }))
        .map(PathBuf::from),
    })
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    (path.extension()).is_some_and(|own| {
        extensions
            .iter()
            .any(|known| own.eq_ignore_ascii_case(known))
    })
}

fn entries(list: &Path) -> Result<Vec<PathBuf>, String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(list)
        .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| error.to_string())? as u64 > MOST_BYTES {
        return Err("it is over the limit of 16 MiB".into());
    }
    let text = decode_text(&bytes).ok_or("it is not a text file")?;
    // With a folder before it, no entry can be taken for stdin.
    let folder = list
        .parent()
        .filter(|folder| *folder != Path::new(""))
        .unwrap_or(Path::new("."));
    let lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    Ok(Vec::from_iter(lines.take(MOST_FILES + 1).map(
        |line| match line.strip_prefix("file://") {
            Some(address) => {
                let path =
                    percent_encoding::percent_decode_str(address.trim_start_matches("localhost"))
                        .decode_utf8_lossy();
                // A drive's letter follows a slash.
                folder.join(if cfg!(windows) {
                    path.trim_start_matches('/')
                } else {
                    &path
                })
            }
            None => locate(folder, line.trim_matches('"')),
        },
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_and_lists_give_their_files_in_order() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        std::fs::create_dir_all(path("album/CD 2")).unwrap();
        for name in [
            "10 j.flac",
            "2 b.FLAC",
            "._2 b.flac",
            "cover.jpg",
            "CD 2/é.mp3",
            "a.wav",
        ] {
            std::fs::write(path("album").join(name), "").unwrap();
        }
        let list = format!(
            "\u{feff}#EXTM3U\r\n#EXTINF:1,A\r\nalbum\\a.wav\r\n\r\n  \"album/2 b.FLAC\" \r\nfile://{}/album/CD%202\r\ngone.mp3",
            folder.path().display()
        );
        std::fs::write(path("list.M3U"), list).unwrap();
        let expected = [
            "2 b.FLAC",
            "10 j.flac",
            "a.wav",
            "CD 2/é.mp3",
            "a.wav",
            "2 b.FLAC",
            "CD 2/é.mp3",
        ];
        let mut expected = Vec::from_iter(expected.map(|name| path("album").join(name)));
        expected.push(path("gone.mp3"));
        assert_eq!(
            expand(&[path("album"), path("list.M3U")]).unwrap(),
            expected
        );
        std::fs::write(path("empty.m3u"), "#EXTM3U").unwrap();
        assert!(
            expand(&[path("empty.m3u")])
                .unwrap_err()
                .to_string()
                .contains("no audio file")
        );
    }
}
