//! Makes an image small enough for a model. It decodes untrusted bytes, so only a worker calls it.

mod encode;

use std::io::Cursor;

use image::{
    DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits, RgbImage,
    imageops::FilterType, metadata::Orientation,
};
use parking_lot::Mutex;
use plexus_protocol::limits::{IMAGE_PIXELS, MCP_IMAGE_BYTES, MCP_IMAGE_SIDE};

use self::encode::{Encoded, Encoding};
use crate::prelude::*;

const FORMATS: [ImageFormat; 4] =
    [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP];
const MOST_STRIPS: u32 = 8;
/// A filter's buffer takes 16 bytes a pixel, so a larger image is averaged down instead.
const FILTERED_PIXELS: u64 = 12_000_000;
const GOOD_JPEG: Encoding = Encoding::Jpeg { quality: 80 };
const POOR_JPEG: Encoding = Encoding::Jpeg { quality: 45 };

/// One at a time, since an image may take hundreds of megabytes.
static DECODING: Mutex<()> = Mutex::new(());

/// An image as an output has it, in its member `images`. The gateway makes image content of it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ShownImage {
    mime_type: &'static str,
    data: String,
}

pub struct FittedImage {
    /// From top to bottom. A tall image is cut into strips, because scaled down to one it would be
    /// too narrow to read.
    pub images: Vec<ShownImage>,
    /// What was done to it, for the model. `None` if these are its own bytes.
    pub change: Option<String>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ImageError {
    #[error("has over {} million pixels, or takes too much memory to decode", IMAGE_PIXELS / 1_000_000)]
    TooLarge,
    #[error("is damaged, or is not a PNG, JPEG, GIF or WebP image")]
    Undecodable,
}

/// Whether the bytes start as one of the formats does, or the name ends as one does.
pub fn seems_image(bytes: &[u8], name: &str) -> bool {
    let guesses = [image::guess_format(bytes), ImageFormat::from_path(name)];
    guesses.into_iter().flatten().any(|format| FORMATS.contains(&format))
}

pub fn fit(bytes: &[u8]) -> Result<FittedImage, ImageError> {
    let format = image::guess_format(bytes).map_err(|_| ImageError::Undecodable)?;
    let _one_at_a_time = DECODING.lock();
    // Also one that is passed on as it is: a model's API refuses a whole request over a bad image.
    let (image, orientation) = decode(bytes, format)?;
    let own = Encoded { format, strips: vec![bytes.to_vec()] };
    // Some APIs refuse a GIF that moves.
    let is_plain = format != ImageFormat::Gif && orientation == Orientation::NoTransforms;
    if is_plain && image.width().max(image.height()) <= MCP_IMAGE_SIDE && own.fits() {
        return Ok(FittedImage { images: own.shown(), change: None });
    }
    let (width, height) = (image.width(), image.height());
    let ((shown_width, shown_height), encoded) = shrink(image, format)?;
    let mut change = format!(
        "The image has {width}x{height} pixels, and is shown at {shown_width}x{shown_height}"
    );
    if encoded.strips.len() > 1 {
        change += &format!(", in {} strips from top to bottom", encoded.strips.len());
    }
    Ok(FittedImage { images: encoded.shown(), change: Some(change + ".") })
}

/// The first frame, turned upright.
fn decode(bytes: &[u8], format: ImageFormat) -> Result<(DynamicImage, Orientation), ImageError> {
    let mut limits = Limits::default();
    limits.max_alloc = Some(IMAGE_PIXELS * 4);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits.clone());
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    match u64::from(width) * u64::from(height) {
        0 => return Err(ImageError::Undecodable),
        1..=IMAGE_PIXELS => limits.reserve(decoder.total_bytes())?,
        _ => return Err(ImageError::TooLarge),
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok((image, orientation))
}

/// The largest size at which the image fits, and its encoding at that size.
fn shrink(image: DynamicImage, format: ImageFormat) -> ImageResult<((u32, u32), Encoded)> {
    let is_tall = image.height() / 2 >= image.width();
    let most_height = MCP_IMAGE_SIDE * if is_tall { MOST_STRIPS } else { 1 };
    let is_over = image.width() > MCP_IMAGE_SIDE || image.height() > most_height;
    let largest =
        on_white(if is_over { scaled_into(&image, MCP_IMAGE_SIDE, most_height) } else { image });
    let (mut size, is_photo) = (largest.dimensions(), format == ImageFormat::Jpeg);
    for encoding in (!is_photo).then_some(Encoding::Png).into_iter().chain([GOOD_JPEG]) {
        let encoded = Encoded::of(&largest, encoding)?;
        if encoded.fits() {
            return Ok((size, encoded));
        }
    }
    // Quality is given up before any pixel is, since small text survives that better.
    let (mut encoding, mut encoded) = (POOR_JPEG, Encoded::of(&largest, POOR_JPEG)?);
    if !is_photo {
        let with_palette = Encoded::of(&largest, Encoding::PalettePng)?;
        if with_palette.base64_bytes() < encoded.base64_bytes() {
            (encoding, encoded) = (Encoding::PalettePng, with_palette);
        }
    }
    let largest = DynamicImage::from(largest);
    while !encoded.fits() {
        // The bytes go with the area.
        let factor = 0.95 * (MCP_IMAGE_BYTES as f64 / encoded.base64_bytes() as f64).sqrt();
        #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it shrinks")]
        let [width, height] = [size.0, size.1].map(|side| (f64::from(side) * factor) as u32);
        let smaller = scaled_into(&largest, width.max(1), height.max(1)).into_rgb8();
        (size, encoded) = (smaller.dimensions(), Encoded::of(&smaller, encoding)?);
    }
    Ok((size, encoded))
}

fn scaled_into(image: &DynamicImage, width: u32, height: u32) -> DynamicImage {
    if u64::from(image.width()) * u64::from(image.height()) > FILTERED_PIXELS {
        image.thumbnail(width, height)
    } else {
        image.resize(width, height, FilterType::Triangle)
    }
}

/// JPEG has no transparency, and dark lines on a clear ground would be lost on black.
fn on_white(image: DynamicImage) -> RgbImage {
    if !image.color().has_alpha() {
        return image.into_rgb8();
    }
    let mut image = image.into_rgba8();
    for pixel in image.pixels_mut().filter(|pixel| pixel[3] < u8::MAX) {
        let alpha = u16::from(pixel[3]);
        for channel in &mut pixel.0[..3] {
            *channel = u8::MAX - (u16::from(u8::MAX - *channel) * alpha / 255).to_le_bytes()[0];
        }
    }
    DynamicImage::from(image).into_rgb8()
}

impl From<image::ImageError> for ImageError {
    fn from(error: image::ImageError) -> Self {
        match error {
            image::ImageError::Limits(_) => Self::TooLarge,
            _ => Self::Undecodable,
        }
    }
}

impl ImageError {
    pub fn reason(&self) -> Reason {
        match self {
            Self::TooLarge => Reason::TooLarge,
            Self::Undecodable => Reason::UnsupportedEncoding,
        }
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use image::{GenericImageView, Rgb, Rgba, RgbaImage};

    use super::*;

    fn saved(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
        let mut bytes = Cursor::new(Vec::new());
        image.into().write_to(&mut bytes, format).unwrap();
        bytes.into_inner()
    }

    fn shown(bytes: &[u8]) -> Vec<DynamicImage> {
        let images = fit(bytes).unwrap().images;
        assert!(images.iter().map(|it| it.data.len()).sum::<usize>() <= MCP_IMAGE_BYTES);
        let decode = |ShownImage { mime_type, data }| {
            let format = ImageFormat::from_mime_type(mime_type).unwrap();
            image::load_from_memory_with_format(&BASE64_STANDARD.decode(data).unwrap(), format)
        };
        images.into_iter().map(|it| decode(it).unwrap()).collect()
    }

    fn sizes(bytes: &[u8]) -> Vec<(u32, u32)> {
        shown(bytes).iter().map(DynamicImage::dimensions).collect()
    }

    #[test]
    fn each_format_is_shown_and_scaled() {
        for format in FORMATS {
            let small = saved(RgbImage::new(30, 20), format);
            assert!(seems_image(&small, "no suffix"));
            assert_eq!(fit(&small).unwrap().change.is_some(), format == ImageFormat::Gif);
            assert_eq!(sizes(&small), [(30, 20)]);
            assert_eq!(sizes(&saved(RgbImage::new(4000, 20), format)), [(2000, 10)]);
        }
    }

    #[test]
    fn a_tall_image_keeps_its_width_in_strips_and_a_thin_one_keeps_a_pixel() {
        let png = |width, height| saved(RgbImage::new(width, height), ImageFormat::Png);
        assert_eq!(sizes(&png(40, 4501)), [(40, 1501), (40, 1501), (40, 1499)]);
        assert_eq!(sizes(&png(1, 40_000)), [(1, 2000); 8]);
        assert_eq!(sizes(&png(40_000, 1)), [(2000, 1)]);
    }

    #[test]
    fn noise_is_scaled_until_it_fits() {
        let mut state = 1_u32;
        let noise = RgbImage::from_fn(1400, 1400, |_, _| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            Rgb([state.to_be_bytes()[0]; 3])
        });
        let [(width, height)] = sizes(&saved(noise, ImageFormat::Png))[..] else { panic!() };
        assert!(width == height && (700..1400).contains(&width), "{width}");
    }

    #[test]
    fn the_palette_keeps_each_colour_near() {
        let image = RgbImage::from_fn(2, 1, |x, _| Rgb([[250, 10, 130], [0, 200, 60]][x as usize]));
        let png = Encoded::of(&image, Encoding::PalettePng).unwrap().strips.remove(0);
        assert_eq!(image::load_from_memory(&png).unwrap().as_bytes(), [255, 0, 153, 0, 204, 51]);
    }

    #[test]
    fn what_is_clear_becomes_white() {
        let image = RgbaImage::from_fn(2, 2001, |x, _| Rgba([0, 0, 0, [0, 255][x as usize]]));
        let strip = &shown(&saved(image, ImageFormat::Png))[0];
        assert_eq!([strip.get_pixel(0, 0)[0], strip.get_pixel(1, 0)[0]], [255, 0]);
    }

    #[test]
    fn a_damaged_or_huge_image_is_refused() {
        let png = saved(RgbImage::new(300, 300), ImageFormat::Png);
        let mut gif = saved(RgbImage::new(1, 1), ImageFormat::Gif);
        gif[6..10].fill(0xff);
        for (bytes, expected) in [
            (&png[..png.len() / 2], ImageError::Undecodable),
            (b"\0\0\0\x18ftypheic", ImageError::Undecodable),
            (&gif, ImageError::TooLarge),
        ] {
            assert_eq!(fit(bytes).err(), Some(expected));
        }
    }
}
