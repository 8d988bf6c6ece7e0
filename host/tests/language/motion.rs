//! Automation, fades and MIDI.

use std::f64::consts::FRAC_PI_2;

use baton_effects::{Options, Value};
use baton_engine::{Automation, Format, Waveform};
use baton_host::language::{MidiTarget, RackFile};

use crate::grammar::value;

#[test]
fn a_ramp_is_its_breakpoints() {
    let expected = Automation::Breakpoints([(0.0, -60.0), (2.0, -3.5), (90.0, 0.0)].into());
    for ramp in [
        "ramp(0s: -60dB, 2s: -3.5dB, 1.5min: 0dB)",
        "ramp(0:-60,2s:-3,5,90:0)",
        "db = RAMP (\n 0 s : −60 dB # quiet\n 2000ms: -3,5\n 90: 0,\n)",
    ] {
        let level = value(&format!("gain {ramp}"), "db");
        assert_eq!(level, Value::Automated(expected.clone()), "{ramp}");
    }
}

#[test]
fn an_lfo_takes_its_range_in_the_parameters_unit() {
    let expected = Value::Automated(Automation::Lfo {
        waveform: Waveform::Triangle,
        rate_hz: 0.5,
        low: 200.0,
        high: 2000.0,
        phase: 0.25,
    });
    for lfo in [
        "lfo(200..2k rate=0.5Hz shape=triangle phase=25%)",
        "lfo(rate=0,5, range=200 Hz .. 2 kHz,\n phase=25, shape=Triangle)",
    ] {
        assert_eq!(
            value(&format!("lowpass {lfo} q=2"), "freq"),
            expected,
            "{lfo}"
        );
    }
}

#[test]
fn a_fade_is_a_raised_cosine_at_each_end() {
    let file = RackFile::parse("fade in=500ms out=1s end=2s").unwrap();
    let mut built = file
        .build(Format::new(8000, 1), &Options::default())
        .unwrap();
    let mut output = vec![0.0; 20_000];
    built
        .rack
        .process_interleaved(&vec![1.0; 20_000], &mut output);
    for (frame, &level) in output.iter().enumerate() {
        let time = frame as f64 / 8000.0;
        let share = (time / 0.5).min(2.0 - time).clamp(0.0, 1.0);
        let error = f64::from(level) - (share * FRAC_PI_2).sin().powi(2);
        assert!(error.abs() < 2e-3, "{level} at {time} s");
    }
    assert!(output[0] < 1e-9 && output[16_000] < 1e-9 && output[6000] == 1.0);
}

#[test]
fn a_midi_mapping_reaches_every_copy_and_keeps_the_starting_value() {
    let text =
        "repeat 2 { lowpass 1kHz midi(74 channel=2 range=100..10k) q=2; gain bypass=midi(cc=80) }";
    assert_eq!(value(text, "freq"), Value::Number(1000.0));
    let file = RackFile::parse(text).unwrap();
    let found: Vec<_> = file
        .midi()
        .iter()
        .map(|m| (m.item, m.cc, m.channel))
        .collect();
    assert_eq!(
        found,
        [
            (0, 74, Some(2)),
            (1, 80, None),
            (2, 74, Some(2)),
            (3, 80, None)
        ]
    );

    let (cutoff, switch) = (&file.midi()[0], &file.midi()[1]);
    assert!(matches!(
        cutoff.target,
        MidiTarget::Param { name: "freq", .. }
    ));
    assert_eq!([cutoff.value(0), cutoff.value(127)], [100.0, 10_000.0]);
    assert!((cutoff.value(63) * cutoff.value(64) - 1e6).abs() < 1e-3);
    assert_eq!(switch.target, MidiTarget::Bypass);
    assert_eq!([switch.value(63), switch.value(64)], [0.0, 1.0]);
}

#[test]
fn a_mapping_without_a_range_spans_the_parameter() {
    let file = RackFile::parse("chain mix=midi(1) { }").unwrap();
    assert_eq!(
        [0, 127].map(|position| file.midi()[0].value(position)),
        [0.0, 100.0]
    );
}
