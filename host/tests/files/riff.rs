//! Builds WAV files byte by byte, and takes them apart strictly.

pub(crate) fn chunk(id: &str, body: &[u8]) -> Vec<u8> {
    let padding = &[0][..body.len() % 2];
    [
        id.as_bytes(),
        &(body.len() as u32).to_le_bytes(),
        body,
        padding,
    ]
    .concat()
}

pub(crate) fn wav(chunks: &[&[u8]]) -> Vec<u8> {
    chunk("RIFF", &[&b"WAVE"[..], &chunks.concat()].concat())
}

pub(crate) fn words(numbers: &[u32]) -> Vec<u8> {
    numbers
        .iter()
        .flat_map(|number| number.to_le_bytes())
        .collect()
}

/// The body of a format chunk at 48 kHz, for samples in containers of `bytes`.
pub(crate) fn format(tag: u32, channels: u32, bytes: u32, bits: u32) -> Vec<u8> {
    let frame = channels * bytes;
    words(&[
        tag | channels << 16,
        48_000,
        frame.wrapping_mul(48_000),
        frame & 0xffff | bits << 16,
    ])
}

pub(crate) fn extensible(
    tag: u32,
    channels: u32,
    bytes: u32,
    valid_bits: u32,
    mask: u32,
) -> Vec<u8> {
    let extension = words(&[
        22 | valid_bits << 16,
        mask,
        tag,
        0x0010_0000,
        0xaa00_0080,
        0x719b_3800,
    ]);
    [format(0xfffe, channels, bytes, 8 * bytes), extension].concat()
}

pub(crate) fn mono_s16() -> Vec<u8> {
    chunk("fmt ", &format(1, 1, 2, 16))
}

pub(crate) fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap())
}

/// The chunks of a file whose every size must be right.
pub(crate) fn chunks(file: &[u8]) -> Vec<(&str, &[u8])> {
    assert_eq!(
        (&file[..4], word(file, 4) as usize),
        (&b"RIFF"[..], file.len() - 8)
    );
    let (mut rest, mut found) = (&file[12..], Vec::new());
    while !rest.is_empty() {
        let size = word(rest, 4) as usize;
        found.push((str::from_utf8(&rest[..4]).unwrap(), &rest[8..8 + size]));
        rest = &rest[8 + size.next_multiple_of(2)..];
    }
    found
}

pub(crate) fn body<'a>(file: &'a [u8], id: &str) -> &'a [u8] {
    let found = chunks(file).into_iter().find(|chunk| chunk.0 == id);
    found.unwrap_or_else(|| panic!("no {id} chunk")).1
}
