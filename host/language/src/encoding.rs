//! Text as editors save it, turned into UTF-8 with `\n` at the ends of lines.

/// What Windows-1252 puts at 0x80 to 0x9F. Its other bytes are Latin-1's.
const WINDOWS_1252: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";

/// Decodes UTF-8, UTF-16 or Windows-1252. `None` if the bytes are not text.
pub(crate) fn decode(bytes: &[u8]) -> Option<String> {
    // Without a byte order mark, UTF-16 shows in the zero byte of every ASCII character.
    let start = &bytes[..bytes.len().min(512)];
    let zeros = |first| {
        let halves = start.iter().skip(first).step_by(2);
        halves.filter(|&&byte| byte == 0).count()
    };
    let text = match bytes {
        [0xff, 0xfe, ..] => utf16(bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] => utf16(bytes, u16::from_be_bytes),
        _ if zeros(1) * 4 > start.len() => utf16(bytes, u16::from_le_bytes),
        _ if zeros(0) * 4 > start.len() => utf16(bytes, u16::from_be_bytes),
        _ => utf8_or_windows(bytes),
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

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit))
        .map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER))
        .collect()
}

/// Decides line by line, since a file that two editors have touched may hold both.
fn utf8_or_windows(bytes: &[u8]) -> String {
    let specials: Vec<char> = WINDOWS_1252.chars().collect();
    // On a line of Windows-1252, the mark would become three letters that `normalise` keeps.
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    let mut text = String::with_capacity(bytes.len());
    for line in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
        match str::from_utf8(line) {
            Ok(line) => text.push_str(line),
            Err(_) => text.extend(line.iter().map(|&byte| match byte {
                0x80..0xa0 => specials[usize::from(byte - 0x80)],
                _ => char::from(byte),
            })),
        }
    }
    text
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
