//! The elements that Matroska is made of (RFC 8794): an id, a size and a body.

use crate::decode::big_endian;
use crate::metadata::decode_text;

/// The most bytes in an element's id and size.
pub(super) const HEADER_BYTES: usize = 12;

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub(super) id: u32,
    /// Of the id and the size.
    pub(super) length: usize,
    /// Of the body, unless it was written live and runs to the next element that it cannot hold.
    pub(super) size: Option<u64>,
}

impl Header {
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        let (id, id_width) = number(bytes).filter(|&(_, width)| width <= 4)?;
        let (size, width) = number(&bytes[id_width..])?;
        Some(Self {
            // An id keeps the bit that marks its width.
            id: (id | 1 << (7 * id_width)) as u32,
            length: id_width + width,
            size: (size + 1 != 1 << (7 * width)).then_some(size),
        })
    }
}

/// A number of varying width, and that width.
pub(super) fn number(bytes: &[u8]) -> Option<(u64, usize)> {
    let width = 1 + bytes.first().filter(|&&byte| byte != 0)?.leading_zeros() as usize;
    Some((
        big_endian(bytes, 0, width)? & ((1 << (7 * width)) - 1),
        width,
    ))
}

/// The body of an element.
#[derive(Clone, Copy)]
pub(super) struct Element<'a>(pub(super) &'a [u8]);

impl<'a> Element<'a> {
    /// Its children that have this id.
    pub(super) fn all(self, id: u32) -> impl Iterator<Item = Self> {
        let mut rest = self.0;
        let children = std::iter::from_fn(move || {
            let header = Header::parse(rest)?;
            let body;
            (body, rest) = rest[header.length..].split_at_checked(header.size?.try_into().ok()?)?;
            Some((header.id, Self(body)))
        });
        children.filter_map(move |child| (child.0 == id).then_some(child.1))
    }

    pub(super) fn find(self, id: u32) -> Option<Self> {
        self.all(id).next()
    }

    pub(super) fn unsigned(self, id: u32) -> Option<u64> {
        let bytes = self.find(id)?.0;
        big_endian(bytes, 0, bytes.len())
    }

    pub(super) fn float(self, id: u32) -> Option<f64> {
        let bytes = self.find(id)?.0;
        let narrow = || bytes.try_into().map(f32::from_be_bytes).map(f64::from);
        bytes
            .try_into()
            .map(f64::from_be_bytes)
            .or_else(|_| narrow())
            .ok()
    }

    pub(super) fn text(self, id: u32) -> Option<String> {
        Some(decode_text(self.find(id)?.0))
    }
}
