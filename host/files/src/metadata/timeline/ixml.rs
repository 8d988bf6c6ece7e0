//! The counts of frames in an iXML document.

use super::Timeline;

/// Edits the numbers in place, so that the rest of the document stays as its writer left it.
pub(super) fn move_ixml(xml: &mut Vec<u8>, timeline: &Timeline) {
    let from_rate = timeline.from_rate;
    // A pulled-up recording counts its timestamp at a rate of its own.
    let mut stamp_rate = from_rate;
    edit_numbers(xml, "TIMESTAMP_SAMPLE_RATE", |rate| {
        stamp_rate = rate
            .try_into()
            .ok()
            .filter(|&rate| rate > 0)
            .unwrap_or(from_rate);
        timeline.scale(rate)
    });
    edit_numbers(xml, "FILE_SAMPLE_RATE", |rate| timeline.scale(rate));
    let stamp = |frames| timeline.clock(frames, stamp_rate);
    edit_pair(
        xml,
        "TIMESTAMP_SAMPLES_SINCE_MIDNIGHT",
        ["_HI", "_LO"],
        stamp,
    );
    edit_pair(xml, "BWF_TIME_REFERENCE", ["_HIGH", "_LOW"], |n| {
        timeline.time_of_day(n)
    });
    edit_numbers(xml, "SYNC_POINT_EVENT_DURATION", |frames| {
        timeline.stretch(frames)
    });

    let mut edited = Vec::new();
    let mut rest = &xml[..];
    while let Some(inside) = element(rest, "SYNC_POINT") {
        let mut point = rest[inside.clone()].to_vec();
        let kind = element(&point, "SYNC_POINT_TYPE");
        let is_absolute = kind.is_some_and(|kind| point[kind].trim_ascii() == b"ABSOLUTE");
        edit_pair(&mut point, "SYNC_POINT", ["_HIGH", "_LOW"], |frame| {
            if is_absolute {
                timeline.scale(frame)
            } else {
                timeline.point(frame)
            }
        });
        edited.extend([&rest[..inside.start], &point].concat());
        rest = &rest[inside.end..];
    }
    edited.extend(rest);
    *xml = edited;
}

/// Where the content of the first element called `name` is.
fn element(xml: &[u8], name: &str) -> Option<std::ops::Range<usize>> {
    let find = |text: &[u8], tag: &str| text.windows(tag.len()).position(|w| w == tag.as_bytes());
    let start = find(xml, &format!("<{name}>"))? + name.len() + 2;
    Some(start..start + find(&xml[start..], &format!("</{name}>"))?)
}

fn number(text: &[u8]) -> Option<u64> {
    str::from_utf8(text).ok()?.trim().parse().ok()
}

fn edit_numbers(xml: &mut Vec<u8>, name: &str, mut edit: impl FnMut(u64) -> u64) {
    let mut edited = Vec::new();
    let mut rest = &xml[..];
    while let Some(inside) = element(rest, name) {
        let change = number(&rest[inside.clone()]).map(|old| (old, edit(old)));
        match change.filter(|(old, new)| old != new) {
            Some((_, new)) => {
                edited.extend([&rest[..inside.start], new.to_string().as_bytes()].concat())
            }
            None => edited.extend(&rest[..inside.end]),
        }
        rest = &rest[inside.end..];
    }
    edited.extend(rest);
    *xml = edited;
}

/// Edits a 64-bit number that is written as two halves.
fn edit_pair(xml: &mut Vec<u8>, stem: &str, halves: [&str; 2], edit: impl Fn(u64) -> u64) {
    let [high, low] = halves.map(|half| format!("{stem}{half}"));
    let read = |name: &str| number(&xml[element(xml, name)?]);
    if let Some(low_half) = read(&low) {
        let new = edit((read(&high).unwrap_or(0) << 32).saturating_add(low_half));
        edit_numbers(xml, &high, |_| new >> 32);
        edit_numbers(xml, &low, |_| new & 0xffff_ffff);
    }
}
