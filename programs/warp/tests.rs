//! The program on files of each kind.

use super::*;
use image::GenericImageView;
use std::fs;

/// A temporary directory for one test.
struct TestDirectory(PathBuf);

impl TestDirectory {
    fn new(test: &str) -> Self {
        let path = std::env::temp_dir().join(format!("warp-{test}-{}", std::process::id()));
        fs::create_dir_all(&path).unwrap();
        Self(path)
    }

    /// Warps the file `in`, along the file `motion` if there is one.
    fn warp(&self, time: f32) -> Result<DynamicImage> {
        let [picture, motion, output] = ["in", "motion", "out.png"].map(|name| self.0.join(name));
        let motion = motion.exists().then_some(motion);
        run(Options {
            picture: Some(picture),
            motion,
            time,
            height: None,
            output: output.clone(),
        })?;
        Ok(image::open(output)?)
    }

    fn write_input(&self, picture: &DynamicImage, format: image::ImageFormat) {
        picture.save_with_format(self.0.join("in"), format).unwrap();
    }

    fn write_motion(&self, [width, height]: [u32; 2], motion: [f32; 2]) {
        let pixels = motion.map(f32::to_le_bytes).repeat((width * height) as usize);
        let words = [&[*b"PIEH", width.to_le_bytes(), height.to_le_bytes()], &pixels[..]].concat();
        fs::write(self.0.join("motion"), words.as_flattened()).unwrap();
    }
}

impl Drop for TestDirectory {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.0).unwrap();
    }
}

#[test]
fn an_unmoved_image_keeps_its_color_type_and_pixels() {
    let directory = TestDirectory::new("kinds");
    let level = |x: u32, y: u32| [x * 4001 + y, y * 5003 + x, x * y * 301, 40_000 + 999 * x];
    let deep: DynamicImage =
        image::ImageBuffer::from_fn(13, 9, |x, y| image::Rgba(level(x, y).map(|n| n as u16)))
            .into();
    let kinds: [DynamicImage; 8] = [
        deep.to_luma8().into(),
        deep.to_luma16().into(),
        deep.to_luma_alpha8().into(),
        deep.to_luma_alpha16().into(),
        deep.to_rgb8().into(),
        deep.to_rgb16().into(),
        deep.to_rgba8().into(),
        deep,
    ];
    for picture in &kinds {
        directory.write_input(picture, image::ImageFormat::Png);
        assert_eq!(&directory.warp(0.0).unwrap(), picture);
        assert_ne!(&directory.warp(1.0).unwrap(), picture);
    }
    directory.write_input(&kinds[4], image::ImageFormat::Jpeg);
    assert_eq!(directory.warp(0.0).unwrap(), files::read_picture(&directory.0.join("in")).unwrap());
}

#[test]
fn a_palette_gives_its_colours() {
    let directory = TestDirectory::new("palette");
    let mut encoder = png::Encoder::new(fs::File::create(directory.0.join("in")).unwrap(), 2, 1);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(&[10, 20, 30, 200, 100, 0][..]);
    encoder.set_trns(&[255, 128][..]);
    encoder.write_header().unwrap().write_image_data(&[1, 0]).unwrap();
    assert_eq!(directory.warp(0.0).unwrap().as_bytes(), [200, 100, 0, 128, 10, 20, 30, 255]);
}

#[test]
fn pixels_move_along_their_motion_vectors() {
    let (directory, picture) = (TestDirectory::new("motion"), create_pattern(18));
    directory.write_input(&picture, image::ImageFormat::Png);
    directory.write_motion([32, 18], [6.0, -4.0]);
    let frame = directory.warp(0.5).unwrap();
    assert_eq!(frame.view(3, 0, 29, 16).to_image(), picture.view(0, 2, 29, 16).to_image());
    directory.write_motion([18, 32], [0.0; 2]);
    assert!(
        directory
            .warp(0.5)
            .unwrap_err()
            .to_string()
            .ends_with("18x32 pixels, and the picture 32x18")
    );
}

#[test]
fn the_error_for_an_unreadable_file_has_its_path() {
    let directory = TestDirectory::new("unreadable");
    let path = directory.0.join("in");
    let is_rejected = || {
        directory
            .warp(0.5)
            .unwrap_err()
            .to_string()
            .starts_with(&format!("cannot read {}", path.display()))
    };
    assert!(is_rejected());
    directory.write_input(&create_pattern(18), image::ImageFormat::Png);
    for bytes in [&fs::read(&path).unwrap()[..100], b"no picture", b""] {
        fs::write(&path, bytes).unwrap();
        assert!(is_rejected());
    }
}

fn encode_pattern(format: image::ImageFormat) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    create_pattern(9).write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn encode_jpeg_segment(marker: u8, data: &[u8]) -> Vec<u8> {
    [&[0xff, marker][..], &(data.len() as u16 + 2).to_be_bytes(), data].concat()
}

/// A gray 16x8 image with a DC scan and an AC scan, restart markers and a fill byte.
fn encode_progressive_jpeg() -> Vec<u8> {
    // One code, `0`, for the symbol 0: no DC difference, or the end of a block.
    let encode_table = |class| encode_jpeg_segment(0xc4, &[&[class, 1][..], &[0; 16]].concat());
    let encode_scan = |first, last| {
        [encode_jpeg_segment(0xda, &[1, 1, 0, first, last, 0]), vec![0x7f, 0xff, 0xd0, 0x7f]]
            .concat()
    };
    [
        vec![0xff, 0xd8],
        encode_jpeg_segment(0xdb, &[&[0][..], &[1; 64]].concat()),
        encode_jpeg_segment(0xc2, &[8, 0, 8, 0, 16, 1, 1, 0x11, 0]),
        encode_jpeg_segment(0xdd, &[0, 1]),
        encode_table(0x00),
        encode_scan(0, 0),
        encode_table(0x10),
        encode_scan(1, 63),
        vec![0xff, 0xff, 0xd9],
    ]
    .concat()
}

#[test]
fn a_truncated_image_is_rejected_and_a_complete_one_loads() {
    let directory = TestDirectory::new("truncated");
    let read_bytes = |bytes: &[u8]| {
        fs::write(directory.0.join("in"), bytes).unwrap();
        files::read_picture(&directory.0.join("in"))
    };
    let jpeg = encode_pattern(image::ImageFormat::Jpeg);
    let exif =
        encode_jpeg_segment(0xe1, &[&b"Exif\0\0II*\0\x08\0\0\0\0\0\0\0\0\0"[..], &jpeg].concat());
    let with_thumbnail = [&jpeg[..2], &exif, &jpeg[2..]].concat();
    let png = encode_pattern(image::ImageFormat::Png);
    for file in [jpeg, with_thumbnail, encode_progressive_jpeg(), png] {
        let picture = read_bytes(&file).unwrap();
        assert_eq!(picture.width(), 16);
        // Cameras append videos and further images.
        assert_eq!(read_bytes(&[&file[..], b"\0\xff\xe1", &file[..40]].concat()).unwrap(), picture);
        for len in 8..file.len() {
            let error = read_bytes(&file[..len]).unwrap_err().to_string();
            assert!(error.contains(&format!("truncated: its {len} bytes")), "{error}");
        }
    }
}
