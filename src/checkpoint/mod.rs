//! TensorFlow's checkpoint files.

mod bundle;
mod table;

pub use self::bundle::Bundle;

/// The form in which files store a CRC-32C, so that data holding checksums still checksums well.
fn masked(crc: u32) -> u32 {
    crc.rotate_right(15).wrapping_add(0xa282_ead8)
}
