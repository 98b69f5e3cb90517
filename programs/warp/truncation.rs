//! Detects truncated image files. The JPEG decoder accepts them, and fills in the missing pixels.

use image::ImageFormat;

/// Whether `bytes` end before the end marker of their `format`. Any data may follow that marker.
pub fn is_truncated(format: ImageFormat, bytes: &[u8]) -> bool {
    match format {
        ImageFormat::Jpeg => find_jpeg_end(bytes).is_none(),
        ImageFormat::Png => find_png_end(bytes).is_none(),
        _ => false,
    }
}

/// Returns the bytes after the EOI marker. Segments are skipped by their length, since an EXIF
/// thumbnail in one has an EOI marker of its own.
fn find_jpeg_end(mut bytes: &[u8]) -> Option<&[u8]> {
    const END_OF_IMAGE: u8 = 0xd9;
    loop {
        bytes = match bytes {
            [0xff, END_OF_IMAGE, rest @ ..] => return Some(rest),
            // A stuffed zero, and the markers that have no segment: TEM, RST0 to RST7, and SOI.
            [0xff, 0x00 | 0x01 | 0xd0..=0xd8, rest @ ..] => rest,
            [0xff, ..=0xfe, segment @ ..] => {
                segment.get(usize::from(u16::from_be_bytes(*segment.first_chunk()?))..)?
            }
            // Entropy-coded data, or a fill byte.
            _ => bytes.get(1..)?,
        };
    }
}

/// Returns the bytes after the IEND chunk.
fn find_png_end(bytes: &[u8]) -> Option<&[u8]> {
    const SIGNATURE_LEN: usize = 8;
    const CHECKSUM_LEN: usize = 4;
    let mut chunks = bytes.get(SIGNATURE_LEN..)?;
    loop {
        let (data_len, rest) = chunks.split_first_chunk()?;
        let (chunk_type, rest) = rest.split_first_chunk()?;
        chunks = rest.get(u32::from_be_bytes(*data_len) as usize..)?.get(CHECKSUM_LEN..)?;
        if chunk_type == b"IEND" {
            return Some(chunks);
        }
    }
}
