//! `Channel:`, `Copy:` and `Convolution:`, as Equalizer APO's reference describes them.

use baton_effects::Options;
use baton_engine::{Format, Speakers};

use crate::folder::Folder;

/// The output for one frame in which channel N holds N. A mask of 0 is none.
fn through(folder: &Folder, eq: &str, channels: usize, mask: u32) -> Vec<f32> {
    folder.write("eq.txt", eq);
    let format = Format::new(48_000, channels).with_speakers(Speakers::Mask(mask));
    let file = folder
        .open("eq eq.txt")
        .unwrap_or_else(|error| panic!("{error}"));
    let mut rack = file.build(format, &Options::default()).unwrap().rack;
    assert_eq!(rack.output_format(), format);
    let input: Vec<_> = (1..=channels).map(|number| number as f32).collect();
    let mut output = vec![0.0; channels];
    rack.process_interleaved(&input, &mut output);
    output.iter().map(|x| (x * 1e4).round() / 1e4).collect()
}

#[test]
fn names_follow_the_layout_and_absent_ones_are_skipped() {
    let folder = Folder::new();
    let names = [
        "L", "R", "C", "LFE", "sub", "RL", "RR", "RC", "SL", "SR", "3",
    ];
    // Each name's channel, or 0.
    for (channels, mask, numbers) in [
        (1, 0, [0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0]),
        (2, 0, [1, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0]),
        (3, 0xb, [1, 2, 0, 3, 3, 0, 0, 0, 0, 0, 3]),
        (4, 0, [1, 2, 0, 0, 0, 3, 4, 0, 3, 4, 3]),
        (4, 0x107, [1, 2, 3, 0, 0, 0, 0, 4, 0, 0, 3]),
        (6, 0x3f, [1, 2, 3, 4, 4, 5, 6, 0, 5, 6, 3]),
        (6, 0x60f, [1, 2, 3, 4, 4, 5, 6, 0, 5, 6, 3]),
        (7, 0x70f, [1, 2, 3, 4, 4, 6, 7, 5, 6, 7, 3]),
        (8, 0x63f, [1, 2, 3, 4, 4, 5, 6, 0, 7, 8, 3]),
        (10, 0, [1, 2, 3, 4, 4, 5, 6, 0, 7, 8, 3]),
    ] {
        for (name, number) in names.into_iter().zip(numbers) {
            let output = through(
                &folder,
                &format!("Channel: {name}\nPreamp: 20 dB"),
                channels,
                mask,
            );
            let expected = (1..=channels).map(|n| if n == number { 10 * n } else { n } as f32);
            assert_eq!(output, expected.collect::<Vec<_>>(), "{name} in {mask:#x}");
        }
    }
    assert_eq!(
        through(&folder, "Channel: C R 2 9\nPreamp: 20 dB", 2, 0),
        [1.0, 20.0]
    );
}

#[test]
fn a_channel_that_is_picked_alone_keeps_its_name() {
    let folder = Folder::new();
    folder.write("eq.txt", "Channel: L\nPreamp: -6 dB");
    let rows = folder.plot(&["-e", "channels 1 { eq eq.txt }"]);
    assert_eq!((rows[0][1], rows[0][3]), (-6.0, 0.0));
}

#[test]
fn copy_sums_what_came_before_the_line() {
    let folder = Folder::new();
    for (eq, expected) in [
        ("Copy: L=R R=L", [2.0, 1.0, 3.0]),
        ("Copy: L=R\nCopy: R=L", [2.0, 2.0, 3.0]),
        ("Copy: L=L+0.5*R", [2.0, 2.0, 3.0]),
        ("Copy: L=R+-20dB*C", [2.3, 2.0, 3.0]),
        ("copy: l = 0,5 * r + -1*c # a comment", [-2.0, 2.0, 3.0]),
        ("Copy: 1=3 R=0.5 C=0", [3.0, 0.5, 0.0]),
        ("Copy: L=2*2", [4.0, 2.0, 3.0]),
        ("Copy: L=R L=C 2=L R=C", [3.0, 3.0, 3.0]),
        ("Copy: L=L+LFE", [1.0, 2.0, 3.0]),
        ("Channel: C\nCopy: L=R\nPreamp: 20 dB", [2.0, 2.0, 30.0]),
        // Virtual channels, of which `all` takes in those that there are by then.
        (
            "Copy: M=L+R\nChannel: M\nPreamp: 20 dB\nCopy: C=M",
            [1.0, 2.0, 30.0],
        ),
        ("Copy: M=L\nPreamp: 20 dB\nCopy: C=M", [10.0, 20.0, 1.0]),
        (
            "Copy: A=L\nChannel: all\nCopy: B=L\nPreamp: 20 dB\nCopy: R=A C=B",
            [10.0, 10.0, 1.0],
        ),
        ("Copy: LFE=R 9=C\nCopy: L=SUB+4 R=9", [4.0, 3.0, 3.0]),
    ] {
        assert_eq!(through(&folder, eq, 3, 0), expected, "{eq}");
    }
    folder.write("make.txt", "Copy: V=R");
    assert_eq!(
        through(&folder, "Include: make.txt\nCopy: L=V", 2, 0x30),
        [1.0, 2.0]
    );
    assert_eq!(
        through(&folder, "Include: make.txt\nCopy: L=V", 2, 0),
        [2.0, 2.0]
    );
    assert_eq!(through(&folder, "Copy: 1=64", 64, 0)[0], 64.0);
}

#[test]
fn too_many_virtual_channels_are_refused() {
    let folder = Folder::new();
    for (count, why) in [(63, "makes 65 channels"), (65, "at most 64 names")] {
        folder.write(
            "eq.txt",
            (0..count)
                .map(|n| format!("Copy: V{n}=L\n"))
                .collect::<String>(),
        );
        let outcome = folder.run(&["check", "-e", "eq eq.txt"]);
        assert!(
            outcome.status == 2 && outcome.stderr.contains(why),
            "{}",
            outcome.stderr
        );
    }
}

#[test]
fn a_response_is_dealt_out_to_the_selected_channels_in_turn() {
    let folder = Folder::new();
    for (responses, selected, expected) in [
        (4, "all", &[10.0, 40.0][..]),
        (2, "all", &[10.0]),
        (2, "R", &[1.0, 20.0]),
        (3, "all", &[10.0, 40.0, 90.0, 40.0]),
        (2, "4 1 3", &[10.0, 2.0, 60.0, 40.0]),
    ] {
        let spec = hound::WavSpec {
            channels: responses,
            sample_rate: 48_000,
            bits_per_sample: 32,
            sample_format: hound::SampleFormat::Float,
        };
        let mut writer = hound::WavWriter::create(folder.path("ir.wav"), spec).unwrap();
        (1..=responses).for_each(|n| writer.write_sample(10.0 * f32::from(n)).unwrap());
        writer.finalize().unwrap();
        let eq = format!("Channel: {selected}\nConvolution: ir.wav");
        assert_eq!(through(&folder, &eq, expected.len(), 0), expected, "{eq}");
    }
}

#[test]
fn a_reload_keeps_the_layout_and_the_virtual_channels() {
    let folder = Folder::new();
    let open = |eq: &str| {
        folder.write("eq.txt", eq);
        folder.open("eq eq.txt").unwrap()
    };
    let mut controller = baton_control::Controller::new(open(""), &Options::default());
    let format = Format::new(8000, 3).with_speakers(Speakers::Mask(0xb));
    let mut processor = controller.start(format, 3).unwrap();
    for (eq, expected) in [
        ("Copy: M=L+R\nCopy: LFE=M", [0.01, 0.02, 0.03]),
        (
            "Copy: M=L+R\nChannel: M\nPreamp: 20 dB\nCopy: LFE=M",
            [0.01, 0.02, 0.3],
        ),
        (
            "Copy: M=R\nChannel: C\nPreamp: 20 dB\nCopy: LFE=M",
            [0.01, 0.02, 0.02],
        ),
        ("Copy: A=LFE M=R\nCopy: L=A", [0.05, 0.02, 0.05]),
        ("Channel: LFE\nPreamp: 20 dB", [0.01, 0.02, 0.5]),
    ] {
        controller.reload(open(eq)).unwrap();
        let mut output = vec![0.0; 3 * 8000];
        processor.process_interleaved(&[0.01, 0.02, 0.05].repeat(8000), &mut output);
        assert_eq!(controller.poll(), []);
        let mut last = output[3 * 7999..].iter().zip(expected);
        assert!(last.all(|(got, want)| (got - want).abs() < 1e-6), "{eq}");
    }
}
