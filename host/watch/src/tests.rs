use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::sync::mpsc::{Receiver, channel};

use tempfile::TempDir;

use super::*;

/// A watch on `top/racks/amp.rack`, or on a way to it.
struct Desk {
    folder: TempDir,
    rack: PathBuf,
    watch: Watch,
    woken: Receiver<()>,
}

impl Desk {
    fn new(rack: &str, prepare: impl FnOnce(&Path)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("top/racks")).unwrap();
        fs::write(folder.path().join("top/racks/amp.rack"), "gain 0").unwrap();
        prepare(folder.path());
        let (rack, (wake, woken)) = (folder.path().join(rack), channel());
        let file = RackFile::open(&rack).unwrap();
        Self {
            watch: Watch::new(file.files(), move || _ = wake.send(())).unwrap(),
            folder,
            rack,
            woken,
        }
    }

    fn at(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, stages: usize) {
        fs::create_dir_all(self.at(name).parent().unwrap()).unwrap();
        fs::write(self.at(name), "gain 0\n".repeat(stages)).unwrap();
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.at(from), self.at(to)).unwrap();
    }

    /// The next reading, without the waits.
    fn next(&mut self) -> Reading {
        loop {
            let Some(due) = self.watch.due() else {
                let patience = Duration::from_secs(60);
                self.woken.recv_timeout(patience).expect("it is noticed");
                continue;
            };
            if let Some(reading) = self.watch.read_if_due(due, |_| RackFile::open(&self.rack)) {
                return reading;
            }
        }
    }

    /// Waits for a rack of so many stages, with none on the way but the one that plays.
    #[track_caller]
    fn expect(&mut self, stages: usize) {
        loop {
            if let Reading::Whole(Ok(rack)) = self.next() {
                let count = rack.description().items().len();
                let is_same = self.watch.latest == self.watch.playing;
                self.watch.accept();
                if count == stages {
                    return;
                }
                assert!(is_same, "it played {count} stages");
            }
        }
    }

    #[track_caller]
    fn expect_unfinished(&mut self, expected: Unfinished) {
        loop {
            match self.next() {
                Reading::Unfinished(found) => return assert_eq!(found, expected),
                Reading::Whole(_) => assert_eq!(self.watch.latest, self.watch.playing),
            }
        }
    }

    /// Saves twice, since the first could be noticed by a reading that was already due.
    #[track_caller]
    fn expect_saves(&mut self, name: &str) {
        for stages in [20, 21] {
            std::thread::sleep(QUIET);
            lock(&self.watch.due).take();
            self.write(name, stages);
            self.expect(stages);
        }
    }
}

const RACK: &str = "top/racks/amp.rack";

#[test]
fn each_way_of_saving_is_noticed_and_nothing_else() {
    let mut desk = Desk::new("link.rack", |at| {
        symlink(RACK, at.join("link.rack")).unwrap()
    });
    fs::read(desk.at("link.rack")).unwrap();
    desk.write("top/racks/other.rack", 1);
    desk.write("top/other/amp.rack", 1);
    assert!(desk.woken.recv_timeout(4 * QUIET).is_err());

    desk.write(RACK, 2);
    desk.expect(2);
    desk.rename(RACK, "top/racks/amp.rack~");
    desk.write("top/racks/.amp.swp", 3);
    desk.rename("top/racks/.amp.swp", RACK);
    desk.expect(3);
    desk.write("linked", 4);
    fs::remove_file(desk.at(RACK)).unwrap();
    fs::hard_link(desk.at("linked"), desk.at(RACK)).unwrap();
    desk.expect(4);
    desk.write("elsewhere/amp.rack", 5);
    symlink("top/../elsewhere/amp.rack", desk.at("new.rack")).unwrap();
    desk.rename("new.rack", "link.rack");
    desk.expect(5);
    desk.expect_saves("elsewhere/amp.rack");
}

#[test]
fn a_folder_at_any_height_can_be_made_again_or_renamed_into_place() {
    for (folder, rest) in [("top/racks", "amp.rack"), ("top", "racks/amp.rack")] {
        let mut desk = Desk::new(RACK, |_| ());
        fs::remove_dir_all(desk.at(folder)).unwrap();
        desk.write(RACK, 2);
        desk.expect(2);
        desk.expect_saves(RACK);

        fs::remove_dir_all(desk.at(folder)).unwrap();
        while !matches!(desk.next(), Reading::Whole(Err(_))) {}
        desk.write(RACK, 3);
        desk.expect(3);

        desk.write(&format!("new/{rest}"), 4);
        desk.rename(folder, "old");
        desk.rename("new", folder);
        desk.expect(4);
        desk.expect_saves(RACK);
    }
}

#[test]
fn a_link_to_a_folder_can_be_pointed_elsewhere() {
    let link = |at: &Path| symlink("top", at.join("current")).unwrap();
    let mut desk = Desk::new("current/racks/amp.rack", link);
    desk.write("next/racks/amp.rack", 2);
    symlink(desk.at("next"), desk.at("link")).unwrap();
    desk.rename("link", "current");
    desk.expect(2);
    desk.expect_saves("next/racks/amp.rack");
}

#[test]
fn a_file_is_not_read_until_its_writer_has_closed_it() {
    for is_folder_new in [false, true] {
        let mut desk = Desk::new(RACK, |_| ());
        if is_folder_new {
            fs::remove_dir_all(desk.at("top")).unwrap();
            fs::create_dir_all(desk.at("top/racks")).unwrap();
        }
        let mut slow = File::create(desk.at(RACK)).unwrap();
        slow.write_all(b"gain 0; gain 0\n").unwrap();
        desk.expect_unfinished(Unfinished::Open(desk.at(RACK)));
        slow.write_all(b"gain -40").unwrap();
        desk.expect_unfinished(Unfinished::Open(desk.at(RACK)));
        drop(slow);
        desk.expect(3);
    }
}

#[test]
fn events_alone_show_that_a_file_is_still_open() {
    let desk = Desk::new(RACK, |_| ());
    let becomes = |is_open| {
        let mut polls = (0..6000).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
        polls.any(|_| desk.watch.folders.is_unclosed(&desk.rack) == is_open)
    };
    let slow = File::create(&desk.rack).unwrap();
    assert!(becomes(true));
    drop(slow);
    assert!(becomes(false));
}

#[test]
fn no_file_that_has_become_empty_is_played() {
    let text = "include part.rack; eq room.txt; include spare.rack";
    let mut desk = Desk::new("main.rack", |at| {
        for (name, text) in [
            ("main.rack", text),
            ("part.rack", "gain -20"),
            ("room.txt", "Preamp: -20 dB"),
            ("spare.rack", ""),
        ] {
            fs::write(at.join(name), text).unwrap();
        }
    });
    for name in ["main.rack", "part.rack", "room.txt"] {
        let before = fs::read(desk.at(name)).unwrap();
        for blank in ["", "\u{feff}\r\n"] {
            fs::write(desk.at(name), blank).unwrap();
            loop {
                match desk.next() {
                    Reading::Whole(Ok(_)) => assert_eq!(desk.watch.latest, desk.watch.playing),
                    Reading::Whole(Err(_)) => break,
                    Reading::Unfinished(why) => {
                        break assert_eq!(why, Unfinished::Empty(desk.at(name)));
                    }
                }
            }
        }
        fs::write(desk.at(name), before).unwrap();
        desk.expect(2);
    }
    fs::write(desk.at("part.rack"), "").unwrap();
    fs::write(desk.at("main.rack"), "# nothing").unwrap();
    desk.expect(0);
}

#[test]
fn a_file_that_is_saved_while_it_is_read_is_read_again() {
    let mut desk = Desk::new(RACK, |_| ());
    let (now, rack) = (Instant::now(), desk.at(RACK));
    desk.watch.ask(now);
    let reading = desk.watch.read_if_due(now, |_| {
        fs::write(&rack, "gain 0; gain 0").unwrap();
        let half = RackFile::open(&rack);
        fs::write(&rack, "gain 0; gain 0; gain -40").unwrap();
        half
    });
    assert!(reading.is_none());
    desk.expect(3);
}

#[test]
fn links_that_go_round_in_a_circle_end_the_trail() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().canonicalize().unwrap().join("a");
    symlink("a", &link).unwrap();
    assert_eq!(trail::trail(&link.join("amp.rack")).last(), Some(&link));
}
