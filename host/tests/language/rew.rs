//! REW's names for its filters, and its table.

use crate::folder::Folder;
use crate::grammar::{as_saved, parse};

#[test]
fn rews_names_are_the_filters_that_they_say() {
    let folder = Folder::new();
    for (line, stage) in [
        (
            "LS Q     Fc   120.0 Hz  Gain   4.00 dB Q  0.800",
            "lowshelf 120 gain=4 q=0.8",
        ),
        (
            "HS Q     Fc    6000 Hz  Gain  -2.00 dB Q  0.800",
            "highshelf 6k gain=-2 q=0.8",
        ),
        ("LP Q     Fc   15000 Hz  Q  0.600", "lowpass 15k q=0.6"),
        ("HP Q     Fc   25,00 Hz  Q  0,600", "highpass 25 q=0.6"),
        ("HP Q 0.6 Fc 25 Hz", "highpass 25 q=0.6"),
        ("Notch    Fc   50.00 Hz", "notch 50 q=30"),
        ("Notch Q  Fc   60.00 Hz  Q  9.000", "notch 60 q=9"),
        ("All pass  Fc   300.0 Hz  Q  0.900", "allpass 300 q=0.9"),
        (
            "L-T      Fc   55.00 Hz  Q   0.90 Fp 28 Qp 0.60",
            "linkwitz 55 q=0.9 to=28 toq=0.6",
        ),
    ] {
        folder.write("eq.txt", format!("Filter  1: ON  {line}\n"));
        assert_eq!(
            *folder.open("eq eq.txt").unwrap().description(),
            parse(stage),
            "{line}"
        );
        assert_eq!(folder.succeed(&["check", "-r", "main.rack"]).stderr, "");
    }
}

const TABLE: &str = "Notes:left, 2 seats
Generic
Number|Enabled|Control|Type|Frequency(Hz)|Gain(dB)|Q|Bandwidth(Hz)|TargetT60(ms)
1|True|Auto|PK|1000|-12.00|2.00|500|
2|False|Auto|PK|2000|6.00|2.00|1000
3|True|Manual|LS_Q|44.3|-11.0|0.7|
4|True|Manual|Modal|50.00|-3.0|5.00|10.00|300
5|True|Manual|HP_Q|30.00||0.60
6|True|Manual|All_pass|400||1.50
7|True|Manual|LP_Q|9000|0.00|0.80
8|True|Auto|None|

Compound_filters
Number|Enabled|Control|Type|Frequency(Hz)|Shape|Slope
9|True|Auto|None
";

#[test]
fn a_table_means_the_same_however_its_cells_are_parted() {
    let expected = parse(
        "peak 1k gain=-12 q=2; lowshelf 44.3 gain=-11 q=0.7; peak 50 gain=-3 q=5
         highpass 30 q=0.6; allpass 400 q=1.5; lowpass 9k q=0.8",
    );
    let folder = Folder::new();
    let (tabs, commas) = (TABLE.replace('|', "\t"), TABLE.replace('.', ","));
    let quoted = |line: &str| format!("\"{}\"\n", line.replace('|', "\",\""));
    let texts = [
        TABLE.replace('|', " "),
        TABLE.replace('|', "   "),
        TABLE.replace('|', ","),
        commas.replace('|', "\t"),
        commas.replace('|', " "),
        commas.replace('|', ";"),
        commas.lines().skip(1).map(quoted).collect(),
        // Without the notes, and without the heading too.
        tabs.split_once('\n').unwrap().1.into(),
        tabs[tabs.find("1\t").unwrap()..].into(),
    ];
    for bytes in texts
        .map(String::into_bytes)
        .into_iter()
        .chain(as_saved(&tabs))
    {
        folder.write("eq.txt", &bytes);
        let text = String::from_utf8_lossy(&bytes);
        assert_eq!(
            folder.succeed(&["check", "-e", "eq eq.txt"]).stderr,
            "",
            "{text}"
        );
        assert_eq!(
            *folder.open("eq eq.txt").unwrap().description(),
            expected,
            "{text}"
        );
    }
}

#[test]
fn a_tables_heading_says_what_its_cells_are() {
    let folder = Folder::new();
    let table = "Type\tEnabled\tGain(dB)\tFrequency(Hz)\tBandwidth(Hz)\n";
    folder.write(
        "eq.txt",
        format!("Channel: all\n{table}PK\tTrue\t-3\t100\t25"),
    );
    assert_eq!(
        *folder.open("eq eq.txt").unwrap().description(),
        parse("peak 100 gain=-3 q=4")
    );
    folder.write("eq.txt", format!("Notes:\n{table}PK\tWahr\t-3\t100\t25"));
    assert!(
        folder
            .open("eq eq.txt")
            .unwrap_err()
            .message()
            .contains("`True` or `False`")
    );
}
