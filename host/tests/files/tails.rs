//! An automatic tail outlasts whatever hides it for a while.

use crate::studio::Studio;

const ECHOES: &str = "delay 100ms feedback=80%";

#[test]
fn an_automatic_tail_ends_where_a_long_fixed_one_falls_silent() {
    let studio = Studio::new();
    // A key that is quiet, loud for a second, and quiet again.
    let key: Vec<_> = (0..24_000)
        .map(|frame| f64::from((2000..10_000).contains(&frame)))
        .collect();
    studio.write_floats("key.wav", 8000, 1, &key);
    studio.write_floats(
        "late.wav",
        8000,
        1,
        &[vec![0.0; 8000], vec![1.0; 8000]].concat(),
    );
    for rack in [
        format!("{ECHOES}; tremolo 1Hz depth=100% shape=square"),
        format!("{ECHOES}; chain {{ oversample 2 {{ tremolo 0.4Hz depth=100% shape=square }} }}"),
        format!("parallel {{ chain {{ {ECHOES} }} }}; gain lfo(0dB..-200dB rate=0.3Hz)"),
        format!("{ECHOES}; gain ramp(0.2s: 0dB, 0.3s: -200dB, 2s: -200dB, 2.1s: 0dB)"),
        format!("{ECHOES}; gate keyfile=late.wav range=-120dB release=1ms"),
        format!("{ECHOES}; compressor -80dB ratio=100 release=20ms keyfile=key.wav"),
        format!("{ECHOES}; gain ramp(0s: -200dB, 1.5s: -30dB)"),
        format!("{ECHOES}; gain 60; compressor -80dB ratio=100 release=300ms; gain 40; gate -50dB"),
        "reverb decay=3s mix=ramp(0.2s: 100%, 0.3s: 0%, 1.5s: 0%, 1.6s: 100%)".into(),
        // Echo after echo falls into a trough.
        "delay 1.05s feedback=60%; tremolo 1Hz depth=100% shape=square".into(),
        // Every other echo is on the side that is dropped.
        "delay 400ms feedback=50% mode=pingpong; matrix left".into(),
        "channels 2 { matrix gains=0 }; feedback 400ms { matrix swap }; matrix left".into(),
    ] {
        let render = format!("baton render pink --rate 8k --duration 0.2 --force -e '{rack}'");
        studio.run(&format!("{render} auto.wav; {render} fixed.wav --tail 25s"));
        let fixed = studio.samples("fixed.wav");
        let last = fixed
            .iter()
            .rposition(|x| x.abs() >= 10_f64.powf(-96.0 / 20.0))
            .unwrap()
            / 2;
        assert!(last > 8000, "{rack}");
        assert_eq!(studio.samples("auto.wav").len() / 2, last + 1, "{rack}");
    }
}

#[test]
fn nothing_is_waited_for_where_nothing_can_hide_a_tail() {
    let gap = |text: &str| {
        let file = baton_language::RackFile::parse(text).unwrap();
        let built = file.build(baton_engine::Format::new(8000, 2), &Default::default());
        built.unwrap().rack.tail().map(|tail| tail.gap)
    };
    assert_eq!(gap("tremolo; fade in=1s"), None);
    assert_eq!(
        gap(&format!("tremolo; gate; {ECHOES}; lowpass 1k; gain -3")),
        Some(800)
    );
    let compressed = |count| gap(&format!("{ECHOES}{}", "; compressor".repeat(count)));
    assert!(compressed(1) > Some(800));
    assert_eq!(compressed(8), compressed(1));
}
