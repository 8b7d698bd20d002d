//! Encodes an image in strips that no client scales down.

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{
    ExtendedColorType, ImageEncoder, ImageFormat, ImageResult, RgbImage,
    codecs::{jpeg::JpegEncoder, png::PngEncoder},
};
use plexus_protocol::limits::{MCP_IMAGE_BYTES, MCP_IMAGE_SIDE};

use super::ShownImage;

/// The palette has six levels of each colour, this far apart.
const LEVEL_STEP: u8 = 51;

#[derive(Clone, Copy)]
pub enum Encoding {
    Png,
    /// It keeps text sharp, in far fewer bytes than JPEG takes.
    PalettePng,
    Jpeg {
        quality: u8,
    },
}

pub struct Encoded {
    pub format: ImageFormat,
    pub strips: Vec<Vec<u8>>,
}

impl Encoded {
    pub fn of(image: &RgbImage, encoding: Encoding) -> ImageResult<Self> {
        let (width, height) = image.dimensions();
        let strip_height = height.div_ceil(height.div_ceil(MCP_IMAGE_SIDE));
        let strips = image.as_raw().chunks(3 * (width * strip_height) as usize);
        let encode = |(pixels, top): (&[u8], u32)| {
            let (height, mut bytes) = (strip_height.min(height - top), Vec::new());
            let colour = ExtendedColorType::Rgb8;
            match encoding {
                Encoding::Png => {
                    PngEncoder::new(&mut bytes).write_image(pixels, width, height, colour)?
                }
                Encoding::PalettePng => write_with_palette(&mut bytes, pixels, width, height)?,
                Encoding::Jpeg { quality } => JpegEncoder::new_with_quality(&mut bytes, quality)
                    .write_image(pixels, width, height, colour)?,
            }
            Ok(bytes)
        };
        let strips = strips.zip((0..).step_by(strip_height as usize)).map(encode);
        let is_jpeg = matches!(encoding, Encoding::Jpeg { .. });
        let format = if is_jpeg { ImageFormat::Jpeg } else { ImageFormat::Png };
        Ok(Self { format, strips: strips.collect::<ImageResult<_>>()? })
    }

    pub fn base64_bytes(&self) -> usize {
        self.strips.iter().map(|strip| strip.len().div_ceil(3) * 4).sum()
    }

    pub fn fits(&self) -> bool {
        self.base64_bytes() <= MCP_IMAGE_BYTES
    }

    pub fn shown(&self) -> Vec<ShownImage> {
        let mime_type = self.format.to_mime_type();
        let shown = |strip| ShownImage { mime_type, data: BASE64_STANDARD.encode(strip) };
        self.strips.iter().map(shown).collect()
    }
}

fn write_with_palette(
    to: &mut Vec<u8>,
    pixels: &[u8],
    width: u32,
    height: u32,
) -> std::io::Result<()> {
    let level = |value: u8| value.saturating_add(LEVEL_STEP / 2) / LEVEL_STEP;
    let index = |rgb: &[u8]| level(rgb[0]) * 36 + level(rgb[1]) * 6 + level(rgb[2]);
    let colour = |index: u8| [index / 36, index / 6 % 6, index % 6].map(|level| level * LEVEL_STEP);
    let mut encoder = png::Encoder::new(to, width, height);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(Vec::from_iter((0..216).flat_map(colour)));
    encoder.set_filter(png::Filter::NoFilter);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&Vec::from_iter(pixels.chunks_exact(3).map(index)))?;
    Ok(writer.finish()?)
}
