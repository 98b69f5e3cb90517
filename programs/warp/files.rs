//! Reads and writes images and motion fields.

use crate::common::Result;
use crate::truncation::is_truncated;
use gpu_algorithms::Size;
use image::{ColorType, DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult};
use std::io::Cursor;
use std::path::Path;

/// Decodes the image at `path` and applies its EXIF orientation. The format is detected from the
/// contents.
pub fn read_picture(path: &Path) -> Result<DynamicImage> {
    let decode = || -> Result<_> {
        let bytes = std::fs::read(path)?;
        let reader = ImageReader::new(Cursor::new(&bytes)).with_guessed_format()?;
        if reader.format().is_some_and(|format| is_truncated(format, &bytes)) {
            let len = bytes.len();
            return Err(
                format!("it is truncated: its {len} bytes end before the image does").into()
            );
        }
        let mut decoder = reader.into_decoder()?;
        image::Limits::default().reserve(decoder.total_bytes())?;
        let orientation = decoder.orientation()?;
        let mut picture = DynamicImage::from_decoder(decoder)?;
        picture.apply_orientation(orientation);
        Ok(picture)
    };
    Ok(decode()
        .map_err(|cause| format!("cannot read {} as a PNG or JPEG: {cause}", path.display()))?)
}

/// Writes `picture` with the channels and bit depth of `color_type`, as far as the format supports
/// them.
pub fn write_picture(path: &Path, picture: DynamicImage, color_type: ColorType) -> ImageResult<()> {
    let is_jpeg = ImageFormat::from_path(path)? == ImageFormat::Jpeg;
    let is_16_bit = color_type.bytes_per_pixel() > color_type.channel_count() && !is_jpeg;
    let converted: DynamicImage =
        match (color_type.has_color(), color_type.has_alpha() && !is_jpeg, is_16_bit) {
            (false, false, false) => picture.into_luma8().into(),
            (false, false, true) => picture.into_luma16().into(),
            (false, true, false) => picture.into_luma_alpha8().into(),
            (false, true, true) => picture.into_luma_alpha16().into(),
            (true, false, false) => picture.into_rgb8().into(),
            (true, false, true) => picture.into_rgb16().into(),
            (true, true, false) => picture.into_rgba8().into(),
            (true, true, true) => picture.into_rgba16().into(),
        };
    converted.save(path)
}

/// Reads a `.flo` file: `PIEH`, the width, the height, and two floats per pixel, all little-endian.
/// The format writes an unknown motion as over 10^9, which moves the pixel out of the frame.
pub fn read_motion(path: &Path, size: Size) -> Result<Vec<[f32; 2]>> {
    let format_error =
        |cause: &str| format!("cannot read {} as a motion field: {cause}", path.display());
    let bytes = std::fs::read(path).map_err(|cause| format_error(&cause.to_string()))?;
    let [[b'P', b'I', b'E', b'H'], width, height, numbers @ ..] = bytes.as_chunks().0 else {
        return Err(format_error("it does not have a .flo header").into());
    };
    let [width, height] = [width, height].map(|&side| u32::from_le_bytes(side) as usize);
    if Size::new(width, height) != size {
        let cause = format!(
            "it has {width}x{height} pixels, and the picture {}x{}",
            size.width, size.height
        );
        return Err(format_error(&cause).into());
    }
    if numbers.len() != 2 * size.area() {
        return Err(format_error("its length does not match its dimensions").into());
    }
    Ok(numbers.as_chunks().0.iter().map(|pair| pair.map(f32::from_le_bytes)).collect())
}
