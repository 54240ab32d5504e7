//! The names of devices, of which there is one: the CPU.

use std::borrow::Cow;
use std::ffi::{CStr, CString};

use crate::error::Result;
use crate::exec::{CPU, CPU_FOR_C};

/// The device that an op asks for, in part or in full.
pub struct Placement {
    pub name: Cow<'static, CStr>,
    /// Whether the CPU answers to the name.
    pub exists: bool,
}

impl Placement {
    pub const ANYWHERE: Self = Self { name: Cow::Borrowed(c""), exists: true };
    pub const CPU: Self = Self { name: Cow::Borrowed(CPU_FOR_C), exists: true };

    /// Reads `/job:NAME/replica:N/task:N/device:TYPE:N`, where any part may be missing, and any value but the type
    /// may be `*`. `/cpu:0` is an old form of `/device:CPU:0`.
    pub fn parse(text: &str) -> Result<Self> {
        match text {
            "" | "/" => return Ok(Self::ANYWHERE),
            CPU => return Ok(Self::CPU),
            _ => {}
        }
        let malformed = || invalid!("'{text}' is not a device's name, such as '/device:CPU:0'");
        let mut parts: [Option<String>; 4] = Default::default();
        for part in text.strip_prefix('/').ok_or_else(malformed)?.split('/') {
            let (position, spelling) = read_part(part).ok_or_else(malformed)?;
            parts[position] = Some(spelling).filter(|spelling| position == DEVICE || !spelling.ends_with('*'));
        }
        let fits = |part: &String| CPU.split('/').any(|own| own == part[1..].replace('*', "0"));
        let exists = parts.iter().flatten().all(fits);
        let name = CString::new(String::from_iter(parts.into_iter().flatten())).map_err(|_| malformed())?;
        Ok(Self { name: name.into(), exists })
    }
}

const DEVICE: usize = 3;

/// A part's position in a full name, and its usual spelling.
fn read_part(part: &str) -> Option<(usize, String)> {
    let is_number = |text: &str| text == "*" || text.parse::<u32>().is_ok();
    let is_word = |text: &str| {
        text.starts_with(|first: char| first.is_ascii_alphabetic())
            && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    };
    let device =
        |kind: &str, number| (is_word(kind) && is_number(number)).then(|| (DEVICE, format!("/device:{kind}:{number}")));
    match part.split_once(':')? {
        ("job", name) if name == "*" || is_word(name) => Some((0, format!("/{part}"))),
        ("replica", number) if is_number(number) => Some((1, format!("/{part}"))),
        ("task", number) if is_number(number) => Some((2, format!("/{part}"))),
        ("device", rest) => rest.split_once(':').map_or_else(|| device(rest, "*"), |(kind, at)| device(kind, at)),
        (kind @ ("cpu" | "CPU" | "gpu" | "GPU"), number) => device(&kind.to_uppercase(), number),
        _ => None,
    }
}

/// Checks that a tensor can be copied to the device called `name`.
pub fn check_device_name(name: &str) -> Result<()> {
    require!(matches!(name, "" | "CPU:0" | "/device:CPU:0" | CPU), "there is no device '{name}', only '{CPU}'")
}
