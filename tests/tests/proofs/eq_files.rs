//! The stages that only an EQ file makes, which are in no catalog.

use baton_conformance::Workout;
use baton_tests::{STEREO, build};

#[test]
fn copies_and_named_channels_allocate_nothing_and_fit_the_stack() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("eq.txt");
    let lines = "Copy: M=0.5*L+0.5*R\nFilter: ON HP Fc 80 Hz\nChannel: M\nDelay: 1 ms\n\
                 Channel: C\nPreamp: -3 dB\nCopy: L=L+M R=0.0";
    std::fs::write(&path, lines).unwrap();
    let rack = || build(&format!("eq \"{}\"", path.display()), STEREO);
    let make = || Workout::new(rack(), 17_000).reloading(rack());
    assert_eq!(make().check_allocation(), Ok(()));
    #[cfg(unix)]
    make().check_stack(Some(make())).unwrap();
}
