//! Racks at and past each limit.

use baton_host::language::RackFile;

use crate::folder::Folder;
use crate::grammar::parse;

#[track_caller]
fn assert_refused(folder: &Folder, rack: &str, why: &str) {
    let error = folder.open(rack).map(drop).unwrap_err();
    assert!(error.message().contains(why), "{error}");
}

fn nested(depth: usize, inside: &str) -> String {
    format!("{}{inside}{}", "chain {".repeat(depth), "}".repeat(depth))
}

#[test]
fn a_rack_holds_100_000_stages_and_no_more() {
    let full = "repeat 1000 { repeat 100 { gain } }";
    assert_eq!(parse(full).items().len(), 100_000);
    let bomb = format!("{}gain{}", "repeat 100000 {".repeat(900), "}".repeat(900));
    for rack in [format!("{full}; gain"), "gain;".repeat(3_000_000), bomb] {
        assert_refused(&Folder::new(), &rack, "at most 100000 stages");
    }
}

#[test]
fn repeating_nothing_takes_no_time() {
    let rack = format!("{}{}", "repeat 100000 {".repeat(1000), "}".repeat(1000));
    assert!(parse(&rack).items().is_empty());
}

#[test]
fn containers_nest_1000_deep_on_a_small_stack_and_no_deeper() {
    let thread = std::thread::Builder::new().stack_size(64 << 10);
    let deepest = thread.spawn(|| parse(&nested(1000, "gain")).contents(0));
    assert_eq!(deepest.unwrap().join().unwrap(), 1..1001);
    assert_refused(&Folder::new(), &nested(1001, ""), "at most 1000 deep");
    assert_refused(
        &Folder::new(),
        &"chain {".repeat(2_000_000),
        "at most 1000 deep",
    );
}

#[test]
fn a_file_that_is_included_again_counts_toward_the_depth() {
    let folder = Folder::new();
    folder.write("deep.rack", nested(600, ""));
    let rack = |depth| format!("include deep.rack; {}", nested(depth, "include deep.rack"));
    assert!(folder.open(rack(399)).is_ok());
    assert_refused(&folder, &rack(400), "at most 1000 deep");
}

#[test]
fn a_file_is_at_most_16_mib() {
    let (folder, full) = (Folder::new(), "#".repeat(16 << 20));
    assert!(folder.open(&full).is_ok());
    assert_refused(&folder, &format!("{full}\n"), "16 MiB");
    assert!(RackFile::parse(&format!("{full}\n")).is_err());
    folder.write("a.rack", &full);
    folder.write("b.rack", &full);
    assert_refused(&folder, "include a.rack; include b.rack", "32 MiB");
}

#[test]
fn a_rack_names_at_most_10_000_files() {
    let folder = Folder::new();
    folder.write("a/empty.rack", "");
    let spelling = |n: usize| {
        format!(
            "include .{}a{}empty.rack;",
            "/".repeat(1 + n / 100),
            "/".repeat(1 + n % 100)
        )
    };
    let rack = |names| (0..names).map(spelling).collect::<String>();
    assert!(folder.open(rack(10_000)).is_ok());
    assert_refused(&folder, &rack(10_001), "at most 10000 files");
}

#[test]
fn a_file_cannot_include_itself() {
    let folder = Folder::new();
    folder.write("parts/loop.rack", "gain; include ../main.rack");
    folder.write("loop.txt", "Preamp: 1 dB\nInclude: ./loop.txt");
    for rack in [
        "include main.rack",
        "include parts/loop.rack",
        "eq loop.txt",
    ] {
        assert_refused(&folder, rack, "includes itself");
    }
}

#[test]
fn includes_that_double_at_each_step_end_at_once() {
    let folder = Folder::new();
    for step in 1..80 {
        let before = step - 1;
        folder.write(
            &format!("{step}.rack"),
            format!("include {before}.rack\n").repeat(2),
        );
        folder.write(
            &format!("{step}.txt"),
            format!("Include: {before}.txt\n").repeat(2),
        );
    }
    folder.write("0.rack", "");
    folder.write("0.txt", "");
    assert!(folder.open("include 79.rack").is_ok());
    assert_refused(&folder, "eq 79.txt", "32 MiB");
    folder.write("0.rack", "gain");
    assert_refused(&folder, "include 79.rack", "at most 100000 stages");
}

#[test]
fn too_much_memory_is_refused_at_the_stage_that_takes_it() {
    for (rack, place, fix) in [
        ("repeat 100000 { reverb }", ":1:17", "fewer copies"),
        ("repeat 9 { delay 60s }", ":1:12", "shorter delays"),
    ] {
        let outcome = Folder::new().run(&["check", "--channels=64", "-e", rack]);
        let says = |text| outcome.stderr.contains(text);
        assert_eq!(outcome.status, 2);
        assert!(
            says("4 GiB") && says(place) && says(fix),
            "{}",
            outcome.stderr
        );
    }
}
