//! Text as editors save it, turned into UTF-8 with `\n` at the ends of lines.

use std::borrow::Cow;

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};

/// Decodes UTF-8, UTF-16 or Windows-1252. `None` if the bytes are not text.
///
/// Version 1 of the format allows UTF-16 with no byte order mark, a file that mixes the other two
/// line by line, and DOS's end-of-file mark.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let start = &bytes[..bytes.len().min(512)];
    let is_zero_at = |first| {
        let halves = start.iter().skip(first).step_by(2);
        halves.filter(|&&byte| byte == 0).count() * 4 > start.len()
    };
    let pairs = &bytes[..bytes.len() & !1];
    let text = match bytes {
        // `decode` follows the mark.
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => UTF_16LE.decode(pairs).0,
        _ if is_zero_at(1) => UTF_16LE.decode(pairs).0,
        _ if is_zero_at(0) => UTF_16BE.decode(pairs).0,
        _ => (bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes))
            .split_inclusive(|byte| matches!(byte, b'\n' | b'\r'))
            .map(|line| {
                let windows = |_| WINDOWS_1252.decode_without_bom_handling(line).0;
                str::from_utf8(line).map_or_else(windows, Cow::Borrowed)
            })
            .collect::<String>()
            .into(),
    };
    let text = text.trim_end_matches('\u{1a}');
    (!text.contains('\0')).then(|| normalise(text))
}

/// Drops a byte order mark and makes every line end in `\n`.
pub(crate) fn normalise(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}');
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn utf16_is_known_with_or_without_a_mark() {
        for text in ["\u{feff}gain −6\r\n", "gain −6\r"] {
            for order in [u16::to_le_bytes, u16::to_be_bytes] {
                let bytes: Vec<u8> = text.encode_utf16().flat_map(order).collect();
                assert_eq!(decode(&bytes).unwrap(), "gain −6\n");
            }
        }
    }

    #[test]
    fn bytes_that_are_not_utf8_are_windows_1252() {
        let text = decode(b"\x93caf\xe9\x94\xa0\x966 \x80\x9f").unwrap();
        assert_eq!(text, "“café”\u{a0}–6 €Ÿ");
        let mixed = decode(b"\xef\xbb\xbf# caf\xe9\ngain \xe2\x88\x926").unwrap();
        assert_eq!(mixed, "# café\ngain −6");
    }

    #[test]
    fn audio_is_not_text() {
        assert_eq!(decode(b"RIFF\x24\x10\0\0WAVEfmt \x10\0\0\0"), None);
    }
}
